"""A report's code as it stands, to be run before anything is known of its symptom."""

from __future__ import annotations

import ast
import itertools
from collections.abc import Iterator

from harness.intake.extract.contents import Reading
from harness.intake.report.blocks.block import Block, Label
from harness.intake.report.blocks.code import steps_of
from harness.intake.scripts.commands import as_it_was_run, one_liners
from harness.intake.scripts.composer import Composer
from harness.intake.scripts.experiment import Experiment, Script
from harness.intake.scripts.failures import nearest_first
from harness.intake.scripts.joins import code_blocks, joinings, showing
from harness.model.text.source import nodes, parse, unbound
from harness.record import replace

_MOST_BLOCKS = 6
_MOST_PROGRAMS = 4


def programs(composer: Composer) -> list[Experiment]:
    """Experiments with no symptom, the likeliest first."""
    found = {one.identity: one for one in map(composer.finished, _all(composer.reading))}
    whole = [one for one in found.values() if one.is_program and unbound(one.code) is not None]

    def is_the_start_of_another(program: Experiment) -> bool:
        assert program.script
        bodies = [one.script.body for one in whole if one.script and not one.flaw]
        return any(
            one != program.script.body and one.startswith(program.script.body) for one in bodies
        )

    longest = list(itertools.filterfalse(is_the_start_of_another, whole))
    return sorted(longest, key=lambda program: bool(program.flaw))[:_MOST_PROGRAMS]


def with_its_last_value_shown(program: Experiment) -> Experiment:
    """As a prompt would show it."""
    assert program.script
    steps = steps_of(program.script.body) if parse(program.script.body) else []
    if not steps:
        return program
    body = "".join(step.source for step in steps[:-1]) + showing(steps[-1], "repr({value})")
    return replace(program, script=replace(program.script, body=body))


def _all(reading: Reading) -> Iterator[Experiment]:
    """Each block with those that it needs; then with its exceptions let out."""
    first: list[Experiment] = []
    second = []
    for block in _likeliest_first(reading)[:_MOST_BLOCKS]:
        joined = next(joinings(reading.blocks, block, keeps_failures=True))
        code = "".join(step.source for step in joined.steps)
        program = Experiment(Script(code), script_line=joined.line, repairs=joined.repairs)
        first += as_it_was_run(program, reading)
        if (uncaught := _without_catching(code)) != code:
            let_out = replace(program, script=Script(uncaught))
            second.append(let_out.repaired("let out the exception that it catches"))
    yield from first + second
    for step in one_liners(reading.blocks):
        yield Experiment(Script(step.source), script_line=step.line)


def _likeliest_first(reading: Reading) -> list[Block]:
    if reading.shows_failure:
        return nearest_first(reading, reading.failures[0])
    with_results = [result.block for result in reading.wrong_results]

    def rank(block: Block) -> tuple[bool, ...]:
        is_by_others = reading.report.is_by_others(block.line)
        return is_by_others, block not in with_results, block.is_inline, block.label is Label.GOOD

    return sorted(code_blocks(reading.blocks), key=rank)


def _without_catching(code: str) -> str:
    """Some reporters show their bug by catching it. Each such handler gets a last `raise`."""
    lines = code.split("\n")
    handlers = [node for node in nodes(code) if isinstance(node, ast.ExceptHandler)]
    for handler in sorted(handlers, key=lambda node: -(node.end_lineno or 0)):
        last = handler.body[-1]
        if last.lineno > handler.lineno and "ImportError" not in lines[handler.lineno - 1]:
            lines.insert(last.end_lineno or 0, lines[last.lineno - 1][: last.col_offset] + "raise")
    return "\n".join(lines)
