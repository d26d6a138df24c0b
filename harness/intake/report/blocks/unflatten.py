"""Giving a script its line breaks back, after a forum put it all on one line.

    import shop # the culprit class Cart: def add(self, n): self.n = n cart = Cart()

Where statements end is certain. Where a block or a comment ends is a guess, which a run tests.
"""

from __future__ import annotations

import io
import keyword
import re
import tokenize

from harness.intake.report.blocks.block import Block, Kind
from harness.intake.report.blocks.code import IMPORT, code_block
from harness.intake.report.blocks.indentation import indented
from harness.model.text.source import parse
from harness.record import replace

_SHORTEST = 40
_LONGEST = 20_000
_FEWEST_SIGNS_OF_CODE = 4
_REPAIR = "restored the line breaks and indentation, which the report had lost"

_BLOCK_WORDS = {"def", "class", "if", "elif", "else", "for", "while", "with"}
_BLOCK_WORDS |= {"try", "except", "finally"}
_STATEMENT_WORDS = {"import", "from", "assert", "del", "raise", "return", "pass", "break"}
_STATEMENT_WORDS |= {"continue", "global", "yield", "def", "class", "for", "while", "with"}
_STATEMENT_WORDS |= {"try", "except", "finally", "elif"}
_VALUE_WORDS = {"True", "False", "None", "pass", "break", "continue"}

_FIRST_IMPORT = re.compile(rf"(?<![\w.\"'`]){IMPORT}")
_SIGN_OF_CODE = re.compile(r"\bimport \w|\w = |\w\(")
# What a forum puts after the code: " - 截图", or a closing backtick.
_TRAILER = re.compile(r" - [^\x00-\x7f]{1,20}$|`+$")
# A comment is taken to end where something like a statement starts.
_STRING_OR_COMMENT = re.compile(
    r"""
      (?P<string> " (?: [^"\\] | \\. )* " | ' (?: [^'\\] | \\. )* ' )
    | \# .*? (?= $ | [ ] (?:
          (?: class | def ) [ ] \w+ [(:] | import [ ] \w | from [ ] \S+ [ ] import [ ]
        | for [ ] [\w, ()]{1,40} [ ] in [ ] | [A-Za-z_][\w.]* (?: [ ] = [ ] | \( )
      ) )
    """,
    re.VERBOSE | re.ASCII,
)


def flattened_block(line: str, number: int) -> Block | None:
    """The script on a line, or a fragment if it cannot be restored. None if there is no script."""
    found = _FIRST_IMPORT.search(line)
    if not found or 'File "' in line or " -c " in line:
        return None
    text = _TRAILER.sub("", line[found.start() :])
    if not _SHORTEST < len(text) < _LONGEST or not re.search(r"[(=]", text) or parse(text):
        return None
    lines = unflatten(text)
    block = code_block(lines, number) if lines else None
    if block:
        return replace(block, end=number, repairs=(_REPAIR,))
    if len(_SIGN_OF_CODE.findall(text)) >= _FEWEST_SIGNS_OF_CODE and "`" not in text:
        return Block(Kind.FRAGMENT, f"{text}\n", number, number)
    return None


def unflatten(text: str) -> list[str] | None:
    """The script's lines, without its comments. None if the text is no Python."""
    text = _STRING_OR_COMMENT.sub(lambda found: found["string"] or "", text)
    try:
        tokens = list(tokenize.generate_tokens(io.StringIO(text).readline))
    except (tokenize.TokenError, SyntaxError, ValueError, SystemError):
        return None
    starts = _statement_starts([token for token in tokens if token.string.strip()])
    ends = [*starts[1:], len(text)]
    statements = [text[start:end].strip() for start, end in zip(starts, ends, strict=True)]
    is_prose = any(map(_is_lone_word, statements))
    if is_prose:
        return None
    lines = indented(statements)
    return lines if parse("\n".join(lines)) else None


def _is_lone_word(statement: str) -> bool:
    return statement.isidentifier() and not keyword.iskeyword(statement)


def _statement_starts(tokens: list[tokenize.TokenInfo]) -> list[int]:
    """The column at which each statement starts."""
    starts = [0]
    first_word = tokens[0].string if tokens else ""
    depth = 0
    for index in range(1, len(tokens)):
        before, token = tokens[index - 1], tokens[index]
        depth += _depth_change(before)
        if depth:
            continue
        if token.string == "import" and first_word == "from":
            first_word = "import"
            continue
        ends_header = before.string == ":" and first_word in _BLOCK_WORDS
        if ends_header or (_ends_value(before) and _starts_statement(tokens, index)):
            starts.append(token.start[1])
            first_word = token.string
    return starts


def _depth_change(token: tokenize.TokenInfo) -> int:
    if token.type != tokenize.OP:
        return 0
    return (token.string in "([{") - (token.string in ")]}")


def _ends_value(token: tokenize.TokenInfo) -> bool:
    if token.type == tokenize.NAME:
        return not keyword.iskeyword(token.string) or token.string in _VALUE_WORDS
    # From Python 3.12 on, an f-string ends in a token that is just its quote.
    is_closing = token.string in (")", "]", "}", '"', "'")
    return is_closing or token.type in (tokenize.NUMBER, tokenize.STRING)


def _starts_statement(tokens: list[tokenize.TokenInfo], index: int) -> bool:
    token = tokens[index]
    if token.type != tokenize.NAME:
        return False
    if token.string in ("if", "else"):
        return _opens_block(tokens, index)
    return token.string in _STATEMENT_WORDS or not keyword.iskeyword(token.string)


def _opens_block(tokens: list[tokenize.TokenInfo], index: int) -> bool:
    """Tells the `if` and `else` of a block from those of `a if b else c`."""
    if tokens[index].string == "else":
        return [token.string for token in tokens[index + 1 : index + 2]] == [":"]
    depth = 0
    for token in tokens[index + 1 : index + 100]:
        depth += _depth_change(token)
        if not depth and token.string in (":", "else"):
            return token.string == ":"
    return False
