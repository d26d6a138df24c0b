"""Experiments whose subject is a tool, so that the report's code is its input.

$ black totals.py
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from harness.intake.extract.symptoms import Mention
from harness.intake.names import names
from harness.intake.report.blocks.block import Block, Kind, Label
from harness.intake.report.blocks.shell import words_of
from harness.intake.scripts.commands import base_name, is_plain, read_commands
from harness.intake.scripts.composer import Composer
from harness.intake.scripts.experiment import Experiment
from harness.intake.scripts.failures import about
from harness.model.case.symptom import Symptom
from harness.record import replace

_MOST_COMMANDS = 2
_PYTHON_FILE = re.compile(r"\w[\w-]{0,60}\.pyi?")
# - Mypy command-line flags: `--strict`
_FLAGS = r"(?i: flags | options | arguments ) \** : \** [ ] `? (?P<flags> -- [^`\n]{1,200} )"
_ABOUT_THE_INSTALL = ("--version", "-V", "--help")
_OWN_FILES = ("case.yaml", "case.yml", "workaround.py")


def experiments(composer: Composer, mention: Mention) -> Iterator[Experiment]:
    tool = composer.subject
    if tool is None:
        return
    reading = composer.reading
    blank = replace(about(mention, reading), packages=(tool,))
    if finished := composer.habits.of(tool).finished:
        blank = replace(blank, healthy=(Symptom(output=finished), Symptom(exit_code=0)))

    for words, env, line in list(_command_lines(composer, tool, mention))[:_MOST_COMMANDS]:
        files = _input_files(reading.blocks, words)
        missing = [word for word in words if _PYTHON_FILE.fullmatch(word) and word not in files]
        flaw = f"the report does not hold {missing[0]}" if missing else None
        yield replace(blank, command=words, env=env, files=files, script_line=line, flaw=flaw)


def _command_lines(
    composer: Composer, tool: str, mention: Mention
) -> Iterator[tuple[tuple[str, ...], dict[str, str], int]]:
    """The report's own, and then the one that is usual for the tool."""
    report = composer.reading.report
    usual = composer.habits.of(tool).command
    programs = (tool, names().module(tool), *usual[:1])
    for command in read_commands(composer.reading.blocks):
        program, *arguments = command.words
        if command.is_python and arguments[:1] == ["-m"] and arguments[1:]:
            _, program, *arguments = arguments
        if program in programs and not set(arguments) & set(_ABOUT_THE_INSTALL):
            start = ("python", "-m", program) if command.is_python else (program,)
            yield (*start, *map(_without_path, arguments)), command.env, command.step.line
    if usual:
        said = next(report.find(_FLAGS), None)
        flags = filter(is_plain, (said and words_of(said["flags"])) or ())
        filename = _file_named_at(report.lines[mention.line - 1]) or "test_input.py"
        words = [word.replace("{file}", filename) for word in usual]
        yield (*words, *flags), {}, mention.line


def _without_path(word: str) -> str:
    """A file lies beside the case, and any other place becomes the case's folder."""
    if is_plain(word):
        return word
    name = base_name(word)
    return name if "." in name and is_plain(name) and "://" not in word else "."


def _file_named_at(line: str) -> str | None:
    found = _PYTHON_FILE.search(line)
    return found[0] if found else None


def _input_files(blocks: Sequence[Block], words: Sequence[str]) -> dict[str, str]:
    """The blocks that have names, and the first nameless code for a file that is still needed."""
    inputs = []
    for block in blocks:
        is_input = block.kind in (Kind.CODE, Kind.FRAGMENT, Kind.FILE) and not block.is_inline
        if is_input and block.label is not Label.WORKAROUND and block.filename not in _OWN_FILES:
            inputs.append(block)
    files: dict[str, str] = {}
    for block in inputs:
        if block.filename:
            files.setdefault(block.filename, block.text)

    named = [word for word in words if _PYTHON_FILE.fullmatch(word) and word not in _OWN_FILES]
    if not named and not any(map(_PYTHON_FILE.fullmatch, files)):
        named = ["test_input.py"]  # for a tool that finds its own files
    lacking = [name for name in named if name not in files]
    code = [block for block in inputs if block.kind is not Kind.FILE]
    code.sort(key=lambda block: bool(block.filename))
    return files | {name: block.text for name, block in zip(lacking, code, strict=False)}
