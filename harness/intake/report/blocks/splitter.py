"""Cutting a fence's lines, or the text between fences, into blocks."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from harness.intake.report.blocks import code, sessions, shell
from harness.intake.report.blocks.block import Block, Kind
from harness.intake.report.blocks.unflatten import flattened_block
from harness.intake.report.markdown import Fence
from harness.model.text import tracebacks
from harness.record import replace

_SHELLS = {"sh", "bash", "zsh", "shell", "console", "shell-session", "cmd", "bat", "powershell"}
_PYTHONS = {"python", "python3", "py", "py3", "ipython"}
_OUTPUTS = {"pytb", "python-traceback", "traceback", "log", "diff", "output"}
_OTHER_LANGUAGES = {
    *("ini", "cfg", "toml", "yaml", "yml", "json", "xml", "html", "rst", "md", "markdown"),
    *("c", "cpp", "c++", "js", "javascript", "sql", "dockerfile", "csv", "latex", "tex"),
}

# The line above a traceback's echo of a source line, which is no code of the report's own.
_FRAME = re.compile(r'File "|\.py:\d+:|^\s*-+> ?\d')
_TRACEBACK = re.compile(rf"\s* {tracebacks.START}", re.VERBOSE)
_LIST_MARK = re.compile(rf"(?P<margin>\s{{0,8}})(?:[-*•] |\d\. )(?={code.IMPORT})")
# The totals are wrong here, but
_SENTENCE = re.compile(r"(?:[A-Z][a-z']*|[a-z]+),?(?: [A-Za-z'`]+,?){3}|[^\x00-\x7f⎛-⎭─-╿]{6}|#+ ")
# Output:
_CAPTION = re.compile(r"[A-Z][A-Za-z ]{2,40}:$")
# ______ test_total ______
_PYTEST_HEADING = re.compile(r"_{3,} (?P<test>\w+)\S* _{3,}$")


def fenced(fence: Fence, *, is_cut: bool) -> Iterator[Block]:
    """The blocks in one fence. Code that `is_cut` is a mere fragment, even if it parses."""
    if is_cut and (fence.language in _PYTHONS or re.match(code.IMPORT, fence.lines[0])):
        yield replace(_plain(Kind.FRAGMENT, fence.lines, fence.start + 1), is_cut=True)
        return

    # What follows the heading of a failure in pytest's output is an echo of that test.
    place = _first_match(_PYTEST_HEADING, fence.lines)
    heading = next(map(_PYTEST_HEADING.match, fence.lines[place:]), None)
    for block in _blocks_of(fence):
        if heading and block.line > fence.start + 1 + place:
            yield replace(block, echo_of=heading["test"])
        else:
            yield block


def _blocks_of(fence: Fence) -> Iterator[Block]:
    lines = list(fence.lines)
    first_line = fence.start + 1
    if fence.language in _OTHER_LANGUAGES:
        yield _plain(Kind.FILE, lines, first_line)
    elif any(map(sessions.PROMPT.match, lines)) or any(map(shell.PROMPT.match, lines)):
        yield from _at_prompts(lines, first_line)
    elif fence.language in _OUTPUTS:
        yield _plain(Kind.OUTPUT, lines, first_line)
    elif whole := code.code_block(lines, first_line):
        yield whole
    elif shell.are_commands(lines, in_shell_fence=fence.language in _SHELLS):
        yield shell.shell_block(lines, first_line)
    elif _is_broken_code(lines, fence.language):
        yield _plain(Kind.FRAGMENT, lines, first_line)
    else:
        yield from _mixed(lines, first_line, rest=Kind.OUTPUT)


def unfenced(lines: Sequence[str], first_line: int) -> Iterator[Block]:
    unlisted = [_LIST_MARK.sub(r"\g<margin>", line, count=1) for line in lines]
    yield from _mixed(unlisted, first_line, rest=Kind.PROSE)


def _plain(kind: Kind, lines: Sequence[str], first_line: int) -> Block:
    text = "\n".join(lines).strip("\n") + "\n"
    leading_blanks = next((index for index, line in enumerate(lines) if line), 0)
    return Block(kind, text, first_line + leading_blanks, first_line + len(lines) - 1)


def _at_prompts(lines: Sequence[str], first_line: int) -> Iterator[Block]:
    """A fence with prompts: whatever comes first, then a shell's part, then Python's."""
    python_from = _first_match(sessions.PROMPT, lines)
    shell_from = _first_match(shell.PROMPT, lines[:python_from])
    yield from _mixed(lines[:shell_from], first_line, rest=Kind.OUTPUT)
    if shell_from < python_from:
        yield shell.shell_block(lines[shell_from:python_from], first_line + shell_from)
    if python_from < len(lines):
        yield sessions.session_block(lines[python_from:], first_line + python_from)


def _first_match(pattern: re.Pattern[str], lines: Sequence[str]) -> int:
    return next((index for index, line in enumerate(lines) if pattern.match(line)), len(lines))


def _is_broken_code(lines: Sequence[str], language: str) -> bool:
    """Whether it is Python with a block that does not parse, as when indentation is lost."""
    if any(map(_FRAME.search, lines)):
        return False
    if language not in _PYTHONS and not any(re.match(code.IMPORT, line) for line in lines):
        return False
    for index, line in enumerate(lines):
        opens_block = line.startswith(("def ", "class ", "for ", "with ")) and line.endswith(":")
        if opens_block and code.statement_end(lines, index) is None:
            return True
    return False


def _mixed(lines: Sequence[str], first_line: int, rest: Kind) -> Iterator[Block]:
    """Finds the blocks among other lines, which become blocks of the kind `rest`."""
    done = 0
    index = 0
    while index < len(lines):
        block = _block_at(lines, index, first_line) if lines[index] else None
        if block is None:
            index += 1
            continue
        if any(lines[done:index]):
            yield _plain(rest, lines[done:index], first_line + done)
        yield block
        done = index = block.end - first_line + 1
    if any(lines[done:]):
        yield _plain(rest, lines[done:], first_line + done)


def _block_at(lines: Sequence[str], start: int, first_line: int) -> Block | None:
    line = lines[start]
    number = first_line + start
    if sessions.PROMPT.match(line):
        end = _end_of_session(lines, start, sessions.PROMPT)
        return sessions.session_block(lines[start:end], number)
    if shell.PROMPT.match(line):
        return shell.shell_block(lines[start : _end_of_session(lines, start, shell.PROMPT)], number)
    if _TRACEBACK.match(line):
        return _plain(Kind.OUTPUT, lines[start : _end_of_traceback(lines, start)], number)
    if start and _FRAME.search(lines[start - 1]):
        return None
    if code_end := _end_of_code(lines, start):
        return code.code_block(lines[start:code_end], number)
    if shell.is_command(line):
        return shell.shell_block([line], number)
    return flattened_block(line, number)


def _end_of_session(lines: Sequence[str], start: int, prompt: re.Pattern[str]) -> int:
    """With no fence, a session ends at a sentence, or at a blank line with no prompt after it."""
    end = start + 1
    for index in range(end, len(lines)):
        line = lines[index]
        if not line:
            continue
        if not prompt.match(line):
            follows_blank = index > end
            is_other_prompt = sessions.PROMPT.match(line)
            if follows_blank or is_other_prompt or _SENTENCE.match(line) or _CAPTION.match(line):
                break
        end = index + 1
    return end


def _end_of_traceback(lines: Sequence[str], start: int) -> int:
    """After the line that follows its indented ones, which names the exception."""
    for index in range(start + 1, len(lines)):
        if lines[index] and not lines[index][0].isspace() and not _TRACEBACK.match(lines[index]):
            echoes_source = _TRACEBACK.match(lines[index - 1]) and ":" not in lines[index]
            if not echoes_source:
                return index + 1
    return len(lines)


def _end_of_code(lines: Sequence[str], start: int) -> int | None:
    """After the last of a run of statements, with any blank lines and comments between them."""
    end = code.statement_end(lines, start)
    if end is None:
        return None
    index = end
    while index < len(lines):
        stripped = lines[index].strip()
        if not stripped or (stripped.startswith("#") and not stripped.startswith("##")):
            index += 1
            continue
        following = code.statement_end(lines, index)
        if following is None or _margin(lines[index]) != _margin(lines[start]):
            break
        end = index = following
    return end


def _margin(line: str) -> str:
    return line.removesuffix(line.lstrip())
