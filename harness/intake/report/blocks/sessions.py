"""Python at a prompt, Python's own or IPython's.

In [3]: total([1, 2])
Out[3]: 4
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from harness.intake.report.blocks.block import Block, Kind, Step
from harness.intake.report.blocks.code import bracket_depth
from harness.intake.report.blocks.syntax_repairs import TIMING_MAGIC, tidy

PROMPT = re.compile(r"\s{0,8}(?:>>>(?!>)|In ?\[[\d ]{0,5}\]:) ?")
_CONTINUATION = re.compile(r"\s{0,12}\.{3,6}:?(?: |$)")
_OUTPUT_MARK = re.compile(r"\s{0,8}Out ?\[[\d ]{0,5}\]: ?")
_MOST_STEPS = 300
_LEAVING = ("exit()", "quit()", "exit", "quit")
# doctest ends an example's output at a blank line, and this is its word for one.
_BLANK_LINE = "<BLANKLINE>"


def session_block(lines: Sequence[str], first_line: int) -> Block:
    """A transcript as a block. `lines` start with a prompt."""
    import doctest  # slow to load

    # doctest refuses a directive that it does not know.
    text = "\n".join(_as_doctest(lines)).replace("doctest:", "doctest")
    steps = []
    repairs: list[str] = []
    examples = doctest.DocTestParser().get_examples(text)
    if len(examples) > _MOST_STEPS:
        repairs.append(f"cut the transcript after {_MOST_STEPS} of its {len(examples)} statements")
    for example in examples[:_MOST_STEPS]:
        tidied = tidy(example.source.split("\n"))
        if not tidied or tidied[0].strip() in ("", *_LEAVING):
            continue
        source, repaired = tidied
        repairs += repaired
        shown = example.want.replace(_BLANK_LINE, "").strip("\n")
        is_timed = bool(TIMING_MAGIC.match(example.source))
        steps.append(Step(source, first_line + example.lineno, shown, is_timed))

    code = "".join(step.source for step in steps)
    last_line = first_line + len(lines) - 1
    distinct_repairs = tuple(dict.fromkeys(repairs))
    return Block(Kind.SESSION, code, first_line, last_line, tuple(steps), repairs=distinct_repairs)


def _as_doctest(lines: Sequence[str]) -> Iterator[str]:
    """Line for line, in the strict form that doctest reads."""
    is_typing = False
    is_compound = False
    depth = 0
    margin = 0
    for line in lines:
        if prompt := PROMPT.match(line):
            source = line[prompt.end() :]
            # Some people put the first prompt before every line of a block.
            goes_on = is_typing and (depth > 0 or (is_compound and source.startswith((" ", "\t"))))
            if not goes_on:
                depth = 0
                is_compound = source.rstrip().endswith(":") or source.startswith("@")
                margin = prompt.end()
            yield f"... {source}" if goes_on else f">>> {source}"
        elif is_typing and (continuation := _CONTINUATION.match(line)):
            source = line[continuation.end() :]
            yield f"... {source}"
        elif is_typing and (depth > 0 or (is_compound and line.startswith((" ", "\t")))):
            source = line[margin:] if line[:margin].isspace() and len(line) > margin else line
            yield f"... {_kept_indented(source, line, is_compound)}"
        else:
            is_typing = False
            yield _as_output(line)
            continue
        is_typing = True
        depth += bracket_depth(source)


def _kept_indented(source: str, line: str, is_compound: bool) -> str:
    """A body that was pasted with no prompt may or may not be aligned with the prompt's width."""
    if is_compound and not source.startswith((" ", "\t")):
        return line
    return source


def _as_output(line: str) -> str:
    if mark := _OUTPUT_MARK.match(line):
        line = line[mark.end() :]
    if not line.strip() or line.lstrip().startswith(("...", ">>>")):
        return _BLANK_LINE
    return line
