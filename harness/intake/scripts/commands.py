"""What a report's command lines say of how its code was run.

    SHIP_EXPRESS=1 python ship.py --days 2

A stranger wrote them, so no word that holds a path or an address is taken over.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Sequence

from harness.intake.extract.contents import Reading
from harness.intake.report.blocks.block import Block, Kind, Label, Step
from harness.intake.report.blocks.shell import words_of
from harness.intake.scripts.experiment import Experiment
from harness.model.case.definition import DEFAULT_SCRIPT
from harness.model.case.pythons import is_python_program
from harness.model.text.source import parse
from harness.record import Record, replace
from harness.workspace.cases.submission import NOT_TO_BE_SET

_MOST_WAYS = 2
_OPERATORS = {"&&", "||", ";", "|", ">", ">>", "<", "&", ">&"}
_ASSIGNMENT = re.compile(r"(?P<name>[A-Z][A-Z0-9_]{0,60})=(?P<value>.*)", re.DOTALL)
_PLAIN_WORD = re.compile(r"(?!.*\.\.)[\w.,=+:@ -]{0,200}", re.ASCII)


class Command(Record, frozen=True):
    """A command line in a report."""

    words: tuple[str, ...]  # the first is the program's bare name
    env: dict[str, str]
    block: Block
    step: Step

    @property
    def is_python(self) -> bool:
        return is_python_program(self.words[0])


def is_plain(word: str) -> bool:
    return _PLAIN_WORD.fullmatch(word) is not None


def base_name(path: str) -> str:
    return re.split(r"[/\\]", path)[-1]


def read_commands(blocks: Sequence[Block]) -> list[Command]:
    """Those that are said to fail come first, and those that work are left out."""
    commands: list[Command] = []
    for block in blocks:
        if block.kind is Kind.SHELL and block.label not in (Label.GOOD, Label.WORKAROUND):
            commands += _commands_of(block)
    return sorted(commands, key=lambda command: command.block.label is not Label.BAD)


def _commands_of(block: Block) -> Iterator[Command]:
    exported: dict[str, str] = {}
    for step in block.steps:
        parts = itertools.groupby(words_of(step.source) or (), _OPERATORS.__contains__)
        for words in (list(part) for is_operator, part in parts if not is_operator):
            if words[0] in ("export", "set"):
                exported |= _variables(words[1:])
                continue
            settings = list(itertools.takewhile(_ASSIGNMENT.fullmatch, words))
            if rest := words[len(settings) :]:
                env = exported | _variables(settings)
                yield Command((base_name(rest[0]), *rest[1:]), env, block, step)


def _variables(words: Sequence[str]) -> dict[str, str]:
    variables = {}
    for found in filter(None, map(_ASSIGNMENT.fullmatch, words)):
        if found["value"] and is_plain(found["value"]) and not NOT_TO_BE_SET.match(found["name"]):
            variables[found["name"]] = found["value"]
    return variables


def as_it_was_run(experiment: Experiment, reading: Reading) -> Iterator[Experiment]:
    """The ways in which the report says that a script was run.

    With the variables and arguments of each line that runs a script, and then with none.
    """
    ways = []
    for command in read_commands(reading.blocks):
        if not (command.is_python and command.words[1:2] and command.words[1].endswith(".py")):
            continue
        arguments = command.words[2:]
        if (command.env or arguments) and all(map(is_plain, arguments)):
            words = ("python", DEFAULT_SCRIPT, *arguments) if arguments else ()
            way = replace(experiment, env=command.env, command=words)
            ways.append(way.repaired(f"ran it as the command at line {command.step.line} does"))
    yield from ways[:_MOST_WAYS]
    yield experiment


def one_liners(blocks: Sequence[Block]) -> Iterator[Step]:
    """The code of each `python -c`."""
    for command in read_commands(blocks):
        if command.is_python and "-c" in command.words[1:-1]:
            code = command.words[command.words.index("-c") + 1].strip()
            if code and parse(code):
                yield Step(f"{code}\n", command.step.line)
