"""Giving a script its line breaks back, where they can lie in one place only."""

from __future__ import annotations

import ast
import io
import keyword
import tokenize

from harness.model.source import parse

_STARTERS = {
    "import",
    "from",
    "assert",
    "del",
    "raise",
    "with",
    "for",
    "while",
    "def",
    "class",
    "try",
}
_CONSTANTS = {"True", "False", "None"}


def _ends_value(token: tokenize.TokenInfo) -> bool:
    if token.type == tokenize.NAME:
        return not keyword.iskeyword(token.string) or token.string in _CONSTANTS
    return token.type in (tokenize.NUMBER, tokenize.STRING) or token.string in (
        ")",
        "]",
        "}",
        '"',
        "'",
    )


def _starts_statement(token: tokenize.TokenInfo) -> bool:
    return token.type == tokenize.NAME and (
        token.string in _STARTERS or not keyword.iskeyword(token.string)
    )


def unflatten(text: str) -> list[str] | None:
    """None if there is a comment or a block of several statements: nothing says where those end."""
    try:
        tokens = [
            token
            for token in tokenize.generate_tokens(io.StringIO(text).readline)
            if token.string.strip()
        ]
    except (tokenize.TokenError, SyntaxError, ValueError, SystemError):
        return None
    cuts, depth, awaits_import = [0], 0, False
    for before, token in zip([None, *tokens], tokens, strict=False):
        word = token.string
        if token.type == tokenize.COMMENT:
            return None
        if word == "import" and awaits_import:
            awaits_import = False
        elif before and not depth and _ends_value(before) and _starts_statement(token):
            cuts.append(token.start[1])
        awaits_import |= word == "from" and token.start[1] == cuts[-1]
        depth += (word in "([{") - (word in ")]}")
    lines = [
        text[start:end].strip() for start, end in zip(cuts, [*cuts[1:], len(text)], strict=True)
    ]
    tree = parse("\n".join(lines))
    if not tree or any(hasattr(node, "body") for node in tree.body[:-1]):
        return None
    is_prose = any(
        isinstance(node, ast.Expr) and isinstance(node.value, ast.Name) for node in tree.body
    )
    return None if is_prose else lines
