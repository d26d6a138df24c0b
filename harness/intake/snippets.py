"""The pieces of Python in a report: fenced, unfenced, at a prompt, after `python -c`, or flattened
onto one line.
"""

from __future__ import annotations

import ast
import re
import shlex
import textwrap
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from harness.intake.report import STRAIGHT_QUOTES, Report
from harness.intake.unflatten import unflatten
from harness.model.source import parse

MOST_CHARACTERS = 200_000
IMPORT = r"(?:import [A-Za-z_][\w.]{0,80}|from [A-Za-z_][\w.]{0,80} import [\w(*])"
_PROMPT = re.compile(r"\s{0,8}(?:>>>|In \[[\d ]{1,5}\]:)(?: |$)")
_GOES_ON = re.compile(r"\s{0,12}\.\.\.:?(?: |$)")
_STRINGS = re.compile(r"""#.*|"(?:[^"\\]|\\.){0,400}"|'(?:[^'\\]|\\.){0,400}'""")
_OPENS = re.compile(
    r"(?:@[\w.]+|(?:def|class|if|elif|for|while|with|async|except) "
    r"|(?:else|try|finally|except):|[)\]}])"
)
_DEBUGGER = re.compile(
    r"(?:import i?pu?db\b|from (?:i?pdb|IPython) import (?:set_trace|embed)"
    r"|(?:\w{1,8}\.)?(?:set_trace|breakpoint|embed)\(\))\s{0,2};?\s{0,2}"
)
_OTHER_LANGUAGES = {
    "pytb",
    "yaml",
    "yml",
    "json",
    "toml",
    "ini",
    "diff",
    "c",
    "cpp",
    "js",
    "sql",
    "dockerfile",
    "log",
}


@dataclass(frozen=True)
class Snippet:
    """`text` is as it was found if the snippet does not parse."""

    text: str
    line: int
    parses: bool = True


def _without_tools(lines: Sequence[str], filler: str) -> str:
    """Leaves out debugger calls, and IPython's magics and shell commands."""
    kept = []
    for line in lines:
        indent, code = (
            line[: len(line) - len(line.lstrip())],
            re.sub(r"^%time(?:it)? ", "", line.lstrip()),
        )
        rest = "" if re.match(r"[%!]{1,2}[a-z]", code) else code
        while found := _DEBUGGER.match(rest):
            rest = rest[found.end() :]
        if rest or not code or filler:
            kept.append(indent + (rest or filler) if code else "")
    return textwrap.dedent("\n".join(kept)).strip("\n") + "\n"


def _snippet(lines: Sequence[str], line: int) -> Snippet:
    texts = [_without_tools(lines, filler) for filler in ("", "pass")]
    plain = unicodedata.normalize("NFKC", texts[1]).translate(STRAIGHT_QUOTES)
    for text in (*texts, plain, plain.replace("\\_", "_")):
        if len(text) < MOST_CHARACTERS and parse(text):
            return Snippet(text, line)
    return Snippet("\n".join(lines) + "\n", line, parses=False)


def _at_prompts(report: Report) -> Iterator[Snippet]:
    """One session runs from its first prompt to a fence."""
    typed: list[str] = []
    start, is_open = 0, False
    for number, line in enumerate([*report.lines, "```"], 1):
        prompt = _PROMPT.match(line) or (is_open and _GOES_ON.match(line))
        is_open = bool(prompt)
        if prompt:
            start = start if typed else number
            typed += [] if line[prompt.end() :] in ("exit()", "quit()") else [line[prompt.end() :]]
        elif typed and line.lstrip().startswith("```"):
            if re.fullmatch(
                r"[\w.]+(\[.*\])?", typed[-1]
            ):  # the prompt would have shown it, and that may be the bug
                typed[-1] = f"print(repr({typed[-1]}))"
            yield _snippet(typed, start)
            typed = []


def _after_python_c(report: Report) -> Iterator[Snippet]:
    for found in report.find(
        r"""python[\d.]{0,5}(?:\.exe)? (?:-[A-Za-z] \w{1,20} )?"""
        r"""-c ("(?:[^"\\]|\\.){1,4000}"|'[^']{1,4000}')"""
    ):
        yield _snippet(shlex.split(found[1])[0].split("\n"), report.line_at(found.start()))


def _is_statement(line: str) -> bool:
    """Whether an unindented line is code.

    A word, or `Label: word`, parses and is prose all the same.
    """
    if line.startswith("#"):
        return not line.startswith("##")
    if _OPENS.match(line):
        return (
            bool(re.search(r"[:(\[{,\\)\]}]\s*(#.*)?$", line))
            or line[0] == "@"
            or bool(parse(line))
        )
    tree = parse(line) if len(line) < 2000 else None
    if not tree or not tree.body:
        return bool(
            re.match(r"""[\w.\[\], ]{1,80}(?:= |\()""", line, re.ASCII)
            and re.search(r"""(?:[(\[{,\\]|\"\"\"|''')\s*(#.*)?$""", line)
        )
    first = tree.body[0]
    if isinstance(first, ast.Expr):
        return (
            isinstance(first.value, ast.Call)
            and line[0].isascii()
            and not re.match(r"\w+ \(", line)
        )
    return not (isinstance(first, ast.AnnAssign) and first.value is None)


def _code_from(lines: Sequence[str], start: int, end: int) -> int:
    """Where the code that begins at `start` ends."""
    depth, in_text = 0, False
    for number in range(start + 1, end):
        line, above = lines[number], _STRINGS.sub("", lines[number - 1][:2000])
        in_text ^= (lines[number - 1].count('"""') + lines[number - 1].count("'''")) % 2 == 1
        depth = (
            max(0, depth + sum(map(above.count, "([{")) - sum(map(above.count, ")]}")))
            if not in_text
            else depth
        )
        is_indented = line[:1] in (" ", "\t") and not re.match(r'\s+(?:[•*-] |File ")', line)
        if line.startswith("```") or not (
            not line or depth or in_text or is_indented or _is_statement(line)
        ):
            return number
    return end


def _unfenced(report: Report, start: int, end: int) -> Iterator[Snippet]:
    lines, number = report.lines, start
    while number < end:
        found = re.match(rf"(\s{{0,8}})(?:[-*•] |\d\. )?(?={IMPORT})", lines[number])
        in_traceback = number and re.search(r'File ".{0,400}", line', lines[number - 1][:600])
        first = lines[number][found.end() :] if found else ""
        if not found or in_traceback or not (_is_statement(first) or first.endswith("(")):
            number += 1
            continue
        stop = _code_from(lines, number, end)
        yield _snippet([found[1] + first, *lines[number + 1 : stop]], number + 1)
        number = stop


def _flattened(report: Report) -> Iterator[Snippet]:
    for number, line in enumerate(report.lines, 1):
        found = re.search(rf"(?<![\w.\"'`]){IMPORT}", line)
        is_other = (
            'File "' in line
            or " -c " in line
            or _PROMPT.match(line)
            or not re.search(r"[(=]", line)
        )
        if (
            found
            and not is_other
            and len(line) < MOST_CHARACTERS
            and not parse(code := line[found.start() :])
            and len(code) > 40
        ):
            restored = unflatten(re.sub(r" - [^\x00-\x7f]{1,20}$|`+$", "", code))
            if restored or len(re.findall(r"\bimport \w|\w = |\w\(", code)) > 3:
                yield (
                    _snippet(restored, number)
                    if restored
                    else Snippet(code + "\n", number, parses=False)
                )


def read_snippets(report: Report) -> list[Snippet]:
    found = [*_at_prompts(report), *_after_python_c(report), *_flattened(report)]
    done = 0
    for block in report.blocks:
        found += _unfenced(report, done, block.start - 1)
        lines, done = report.lines[block.start : block.end], block.end + 1
        if block.language in _OTHER_LANGUAGES or any(_PROMPT.match(line) for line in lines):
            continue
        whole = _snippet(lines, block.start + 1)
        if whole.parses and any(
            _is_statement(line) and line[0] != "#" for line in whole.text.split("\n") if line
        ):
            found.append(whole)
        else:  # code with its output after it
            found += _unfenced(report, block.start, block.end)
    found += _unfenced(report, done, len(report.lines))
    return sorted(found, key=lambda snippet: snippet.line)
