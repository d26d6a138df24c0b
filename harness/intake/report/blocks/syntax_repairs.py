"""Making pasted Python parse, and saying what that took."""

from __future__ import annotations

import html
import re
import textwrap
import unicodedata
from collections.abc import Callable, Iterable

from harness.intake.report.text import STRAIGHT_QUOTES
from harness.model.text.source import parse

# %timeit -n 10 total(x)
TIMING_MAGIC = re.compile(r"%time(?:it)? +(?:-[nr] ?\d+ +|-[oq] +)*")
# %matplotlib inline, or !pip list
_MAGIC = re.compile(r"[%!]{1,2}[a-z]")
# import pdb; pdb.set_trace()
_DEBUGGER = re.compile(
    r"""
    (?: import [ ] i?pu?db \b
      | from [ ] (?: i?pdb | IPython ) [ ] import [ ] (?: set_trace | embed )
      | (?: \w{1,8} \. )? (?: set_trace | breakpoint | embed ) \(\) )
    \s{0,2} ;? \s{0,2}
    """,
    re.VERBOSE,
)
# print "total:", total  # as of today
_PRINT_STATEMENT = re.compile(
    r"""
    ^ (?P<indentation> [ \t]* ) print [ ]+ (?P<arguments> [^(=\s] .{0,400}? )
    (?P<comment> [ ]+ \# [^'"\n]* )? $
    """,
    re.VERBOSE | re.MULTILINE,
)
# A fence's language that slipped onto its first line.
_STRAY_LANGUAGE = re.compile(r"\A(?:python3?|py)\n")


def tidy(lines: Iterable[str]) -> tuple[str, tuple[str, ...]] | None:
    """The lines as Python that parses, and the repairs. None if no repair is enough."""
    lines = list(lines)
    as_written = "\n".join(lines).strip("\n") + "\n"
    if not _DEBUGGER.search(as_written) and parse(as_written):
        return as_written, ()
    text = _without_tools(lines, filler="")
    if parse(text):
        return text, ()

    text = _without_tools(lines, filler="pass")  # a debugger's call may be a block's only line
    if parse(text):
        return text, ()
    repairs = []
    for repair, description in _REPAIRS:
        repaired = repair(text)
        if repaired == text:
            continue
        text = repaired
        repairs.append(description)
        if parse(text):
            return text, tuple(repairs)
    return None


def _without_tools(lines: list[str], filler: str) -> str:
    """Leaves out debugger calls, and IPython's magics and shell commands."""
    kept = []
    for line in lines:
        code = line.lstrip()
        indentation = line.removesuffix(code)
        rest = _code_alone(code)
        if not code:
            kept.append("")
        elif rest or filler:
            kept.append(indentation + (rest or filler))
    text = textwrap.dedent("\n".join(kept)).strip("\n") + "\n"
    return _STRAY_LANGUAGE.sub("", text)


def _code_alone(code: str) -> str:
    if timing := TIMING_MAGIC.match(code):
        return code[timing.end() :]
    if _MAGIC.match(code):
        return ""
    while found := _DEBUGGER.match(code):
        code = code[found.end() :]
    return code


def _with_print_calls(text: str) -> str:
    return _PRINT_STATEMENT.sub(r"\g<indentation>print(\g<arguments>)\g<comment>", text)


def _with_plain_characters(text: str) -> str:
    plain = (
        unicodedata.normalize("NFKC", text)
        .translate(STRAIGHT_QUOTES)
        .replace("\N{ZERO WIDTH SPACE}", "")
    )
    return plain.replace("\\_", "_")


def _with_first_line_aligned(text: str) -> str:
    """A copy that starts at the first word loses that line's indentation, and keeps the others'."""
    first, _, rest = text.partition("\n")
    if first.endswith(":"):
        return text
    return f"{first.lstrip()}\n{textwrap.dedent(rest)}"


_REPAIRS: tuple[tuple[Callable[[str], str], str], ...] = (
    (_with_print_calls, "turned Python 2's print statements into calls"),
    (_with_plain_characters, "replaced typographic characters with plain ones"),
    (html.unescape, "replaced HTML entities with their characters"),
    (lambda text: text.expandtabs(4), "replaced tabs with spaces"),
    (_with_first_line_aligned, "aligned the first line with the others"),
)
