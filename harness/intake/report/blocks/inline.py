"""Code within a sentence.

Evaluating `total([])` produces `None`, and `SHIP_EXPRESS=1 python ship.py` trips the assert.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from harness.intake.report.blocks import code, shell
from harness.intake.report.blocks.block import Block, Kind, Label, Step
from harness.intake.report.blocks.labels import label_of
from harness.model.text.source import has_only_expressions, parse
from harness.record import replace

_MOST_SPANS_ON_A_LINE = 20
_LONGEST_CLAUSE = 60

_SPAN = re.compile(r"(?<!`)`{1,2}(?P<code>[^`\n]{3,400})`{1,2}(?!`)")
# What follows the first span in: `total([])` produces `None`
_RESULT = re.compile(
    r"""
    ,? [ ] (?: which [ ] | currently [ ] | now [ ] | incorrectly [ ] | wrongly [ ] )?
    (?: gives | returns | produces | prints | yields | outputs | evaluates [ ] to | results [ ] in )
    :? [ ] `{1,2} (?P<result> [^`\n]{1,400} ) `
    """,
    re.VERBOSE,
)
_END_OF_CLAUSE = re.compile(r"[.,;`]")
# python -c "import six", in a sentence with no backticks
_PYTHON_C = re.compile(
    r"""
    python [\d.]{0,5} (?: \.exe )? [ ] (?: -[A-Za-z] [ ] \w{1,20} [ ] )?
    -c [ ] (?: " (?: [^"\\] | \\. ){1,4000} " | ' [^']{1,4000} ' )
    """,
    re.VERBOSE,
)


def read(prose: Block) -> Iterator[Block]:
    for number, line in enumerate(prose.text.split("\n"), start=prose.line):
        if "`" in line:
            for span in list(_SPAN.finditer(line))[:_MOST_SPANS_ON_A_LINE]:
                if block := _block_of(span, number):
                    yield replace(block, label=_label(span), is_inline=True)
        elif found := _PYTHON_C.search(line):
            yield replace(shell.shell_block([found[0]], number), is_inline=True)


def _block_of(span: re.Match[str], number: int) -> Block | None:
    text = span["code"].strip()
    if shell.is_command(text) or shell.PROMPT.match(text):
        return shell.shell_block([text], number)
    result = _RESULT.match(span.string, span.end())
    is_expression = parse(text) and has_only_expressions(text) and not text.startswith("#")
    if result and is_expression and not text.replace(".", "").isidentifier():
        step = Step(f"{text}\n", number, shown=result["result"])
        return Block(Kind.SESSION, step.source, number, number, (step,))
    is_only_a_name = text.endswith("()") and text.count("(") == 1  # as in "call `close()`"
    if is_only_a_name:
        return None
    return code.code_block([text], number)


def _label(span: re.Match[str]) -> Label:
    """By the words after it, as in "`x` is fine"; or else by those before it."""
    line = span.string
    after = _END_OF_CLAUSE.split(line[span.end() : span.end() + _LONGEST_CLAUSE])[0]
    before = _END_OF_CLAUSE.split(line[max(0, span.start() - _LONGEST_CLAUSE) : span.start()])[-1]
    label = label_of(after)
    return label_of(before) if label is Label.NONE else label
