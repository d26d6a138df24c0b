"""Choosing a report's script among its snippets, and saying what it lacks."""

from __future__ import annotations

import ast
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass

from harness.intake.names import names
from harness.intake.snippets import MOST_CHARACTERS, Snippet
from harness.model.source import parse, unbound

MOST_SNIPPETS = 50
# What maintainers ask reporters to run. It passes whether or not the bug is there.
_CHECK_UP = re.compile(
    r"run_check|show_versions|__version__|collect_env|print_config|sys\.version|is_available|version\.\w"
)
_DATA = re.compile(
    r"(?:[A-Za-z]:[\\/]|/(?:home|Users|data|mnt)/).+|[^\s:]+\.(?:csv|xlsx?|png|jpe?g|npy|pth?|pkl|h5|parquet|wav|ya?ml)"
)
_WRITES = re.compile(r"""save|to_\w+\(|write|dump|["']wb?["']""")


@dataclass(frozen=True)
class Script:
    """With a `flaw`, the case is a draft.

    `is_python` is false for text that does not even parse.
    """

    text: str
    line: int
    flaw: str | None = None
    is_python: bool = True
    added: tuple[str, ...] = ()

    @property
    def files(self) -> list[str]:
        """Files that it seems to read, and that no report brings along."""
        tree = parse(self.text)
        texts = (
            (node.value for node in ast.walk(tree) if isinstance(node, ast.Constant))
            if tree
            else ()
        )
        paths = [
            text
            for text in texts
            if isinstance(text, str) and len(text) < 300 and _DATA.fullmatch(text)
        ]
        return [] if _WRITES.search(self.text) else list(dict.fromkeys(paths))


def modules_in(text: str) -> list[str]:
    """The third-party modules that some code imports, in order.

    Code that does not parse is searched as text.
    """
    tree = parse(text)
    found = (
        []
        if tree
        else [
            a or b
            for a, b in re.findall(r"\bfrom ([\w.]{1,80}) import \w+|\bimport ([\w.]{1,80})", text)
        ]
    )
    for node in ast.walk(tree) if tree else ():
        if isinstance(node, ast.Import):
            found += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            found.append(node.module)
    standard = {*sys.stdlib_module_names, "distutils", "imp", "cgi"}
    return [
        name
        for name in dict.fromkeys(found)
        if name.partition(".")[0] not in standard and re.match(r"_*[A-Za-z][\w.]*$", name, re.ASCII)
    ]


def _doing(text: str) -> list[ast.stmt]:
    tree = parse(text)
    passive = (ast.Import, ast.ImportFrom, ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
    return [node for node in tree.body if not isinstance(node, passive)] if tree else []


def _is_check_up(text: str) -> bool:
    lines, doing = text.split("\n"), _doing(text)
    return bool(doing) and all(_CHECK_UP.search(lines[node.lineno - 1]) for node in doing)


def _completed(snippet: Snippet, earlier: Sequence[Snippet]) -> Script:
    """Earlier snippets are put before it where it needs their names, and then the imports that
    everyone leaves out.
    """
    if not snippet.parses:
        return Script(
            snippet.text,
            snippet.line,
            "its line breaks or indentation are lost, so it needs an edit",
            False,
        )
    text, line = snippet.text, snippet.line
    for other in reversed([other for other in earlier if other.parses]):
        missing = unbound(text) or set()
        if missing - (unbound(other.text + text) or set()) and len(text) < MOST_CHARACTERS:
            text, line = other.text + text, other.line
    added = tuple(
        names().habits[name] for name in sorted(unbound(text) or ()) if name in names().habits
    )
    text = "".join(f"{statement}\n" for statement in added) + text
    flaw, missing_names = None, unbound(text)
    if missing_names is None:
        flaw = "it is only part of a program"
    elif missing_names:
        flaw = f"it uses {', '.join(sorted(missing_names)[:6])} without defining them"
    elif not _doing(text) and re.search(r"(?m)^(def|class) ", text):
        flaw = "it only defines things, and calls nothing"
    return Script(text, line, flaw, added=added)


def choose_script(
    snippets: Sequence[Snippet], symptom_lines: Sequence[int], others_from: int | None
) -> Script | None:
    """The last whole script before the failure is shown; else the first whole one; else the longest
    fragment.
    """
    useful = [snippet for snippet in snippets if not _is_check_up(snippet.text)][:MOST_SNIPPETS]
    scripts = [
        (snippet.line, _completed(snippet, useful[:place])) for place, snippet in enumerate(useful)
    ]
    whole = [(line, script) for line, script in scripts if not script.flaw]
    whole = [pair for pair in whole if pair[0] < (others_from or pair[0] + 1)] or whole
    if not whole:
        return max(
            (script for _, script in scripts), key=lambda script: len(script.text), default=None
        )
    shown = min((line for line in symptom_lines if line >= whole[0][0]), default=whole[0][0])
    chosen = [script for line, script in whole if line <= shown][-1]
    # Imports alone, and then the code that uses them, are one script.
    later = (script for _, script in whole if script.text.startswith(chosen.text))
    return max(later, key=lambda script: len(script.text)) if not _doing(chosen.text) else chosen
