"""Commands at a shell's prompt, or in a fence of their own.

(venv) ada@box:~/shop$ black totals.py
error: cannot format totals.py
"""

from __future__ import annotations

import re
import shlex
from collections.abc import Sequence

from harness.intake.report.blocks.block import Block, Kind, Step

_LONGEST_COMMAND = 4000
_MOST_LINES_OF_A_COMMAND = 60
_MOST_BARE_COMMANDS = 8

PROMPT = re.compile(
    r"""
    [ ]{0,8} (?: \( [\w.-]{1,40} \) [ ]? )?         # a virtual environment's name
    (?:
          (?: [\w.@-]{1,60} : [^$\#\n]{0,120}? | \[ [^\]\n]{1,120} \] )? \$   # bash
        | [\w.-]{1,40} @ [\w.-]{1,60} : \S{0,120} \#   # root's
        | [❯➜%] (?= [ ] )                           # zsh and others
        | [^\x00-\x7f]{1,2} (?= [ ]+ (?: python | pip ) )  # a prompt of the user's own
        | (?: PS [ ] )? [A-Z] : \\ [^>\n]{0,120} >  # Windows
    )
    (?: [ ]+ | (?<= > ) ) (?= \S )
    """,
    re.VERBOSE,
)
# SHIP_EXPRESS=1 python ship.py
_BARE_COMMAND = re.compile(
    r"""
    (?: [A-Z_][A-Z0-9_]{0,60} = \S{0,200} [ ] ){0,8}
    (?: export [ ] [A-Z] | \.[ ] | \./ | [a-z][\w.-]{0,40} (?: [ ] (?! [=(:] ) | $ ) )
    """,
    re.VERBOSE,
)
# What starts Python or a tool, even in a fence that names no shell.
_SURELY_A_COMMAND = re.compile(
    r"""
    (?: [A-Z_][A-Z0-9_]{0,60} = \S{0,200} [ ] ){0,8}
    (?: python[\d.]{0,5} [ ] (?: - | \S{1,200} \.py ) | pip3? [ ] install [ ]
      | [a-z][\w.-]{1,30} [ ] (?: --?[A-Za-z] | \w{1,60} \.py \b ) )
    """,
    re.VERBOSE,
)


def is_command(line: str) -> bool:
    return bool(_SURELY_A_COMMAND.match(line))


def are_commands(lines: Sequence[str], *, in_shell_fence: bool) -> bool:
    """Whether lines with no prompt are commands. People mark a tool's output as `shell` too."""
    filled = [line for line in lines if line.strip() and not line.startswith("#")]
    if not filled:
        return False
    if is_command(filled[0]):
        return True
    is_short = len(filled) <= _MOST_BARE_COMMANDS
    return in_shell_fence and is_short and all(map(_BARE_COMMAND.match, filled))


def shell_block(lines: Sequence[str], first_line: int) -> Block:
    """Commands and their output as a block. `lines` start with a prompt or a command."""
    has_prompts = bool(PROMPT.match(lines[0]))
    commands: list[tuple[int, str, list[str]]] = []  # its line, its text and its output
    index = 0
    while index < len(lines):
        line = lines[index]
        prompt = PROMPT.match(line)
        follows_output = bool(commands and any(commands[-1][2]))
        if prompt or (not has_prompts and not follows_output and _BARE_COMMAND.match(line)):
            start = line[prompt.end() :] if prompt else line
            command, length = _whole_command(start, lines[index + 1 :])
            commands.append((first_line + index, command, []))
            index += length
            continue
        if commands and not line.startswith("#"):
            commands[-1][2].append(line)
        index += 1

    steps = [Step(text, line, "\n".join(output).strip("\n")) for line, text, output in commands]
    last_line = first_line + len(lines) - 1
    return Block(Kind.SHELL, "\n".join(lines), first_line, last_line, tuple(steps))


def _whole_command(start: str, following: Sequence[str]) -> tuple[str, int]:
    """A command and its number of lines. A backslash or an open quote carries it on."""
    command = start
    for length, line in enumerate(following[:_MOST_LINES_OF_A_COMMAND], start=1):
        if command.endswith("\\"):
            command = command.removesuffix("\\") + line
        elif words_of(command) is None:
            command += f"\n{line}"
        else:
            return command, length
    if words_of(command) is None:
        return start, 1
    return command, min(len(following), _MOST_LINES_OF_A_COMMAND) + 1


def words_of(command: str) -> list[str] | None:
    """Splits a command as a shell would.

    With `&&`, `|` and the like as words of their own. None if a quote is left open.
    """
    if len(command) > _LONGEST_COMMAND:
        return []
    lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        return list(lexer)
    except ValueError:
        return None
