"""The part of a reply with which anyone can check it: the smallest script, and one command."""

from __future__ import annotations

import shlex
from collections.abc import Iterator

from harness.model.case.axis import SEED_PACKAGES, packages_of, variables_of
from harness.model.case.definition import CASE_FILE, Case, Cell
from harness.model.case.pythons import minor_of
from harness.model.results.run import CellResult
from harness.model.results.searches import Shrunk
from harness.model.text.privacy import Censor
from harness.model.text.source import METADATA_BLOCK
from harness.record import replace
from harness.render.markdown import code_block, inline_code
from harness.workspace.cases.scripts import command_of
from harness.workspace.stored.case_record import CaseRecord
from harness.workspace.text import runnable

_MOST_PINS = 20
_ONLY_FOR_THE_HARNESS = {"image", "checkout", "cuda"}


def censored(shrunk: Shrunk, censor: Censor) -> Shrunk:
    return replace(censor.stored(shrunk), script=censor.script(shrunk.script))


def script_and_command(
    record: CaseRecord, failing: CellResult, censor: Censor, room: int
) -> Iterator[str]:
    """`room` is the most characters that the script may take."""
    case, shrunk = record.case, record.shrunk
    if shrunk and shrunk.fails_in:
        failing = shrunk.fails_in
    command = command_of(Cell(case, failing.axes))
    paths = replace(case, command=command).command_paths
    name = next((path for path in paths if path in case.contents), "")
    text = censor.script(runnable(case.contents.get(name, b"")).decode("utf-8", "replace"))
    heading = "The script"
    if shrunk and shrunk.script:
        text, heading = shrunk.script, "The smallest script found"
    text = METADATA_BLOCK.sub("", text).strip("\n")  # the command names the versions that failed

    is_shown = bool(name) and 0 < len(text) <= room
    if is_shown:
        yield f"{heading}, {inline_code(name)}:"
        yield code_block(text, "python")
    has_more_files = case.contents.keys() - {name, CASE_FILE, *_others_scripts(case)} or case.files
    words = _with_uv(failing, command) if is_shown and not has_more_files else None
    system = failing.axes.get("platform")
    on_system = {"windows": " on Windows", "macos": " on macOS"}.get(system or "", "")
    yield f"To check it{on_system if words else ', with repro-harness'}:"
    yield code_block(censor.text(words or _with_the_harness(case, failing)), "sh")


def _others_scripts(case: Case) -> set[str | None]:
    """Such as a workaround's."""
    return {script for block in case.matrix.blocks for script in block.axes.get("script", ())}


def _with_uv(cell: CellResult, command: tuple[str, ...]) -> str | None:
    """None where uv alone could not give the cell's environment."""
    if cell.conda or cell.sources or cell.forced or cell.axes.keys() & _ONLY_FOR_THE_HARNESS:
        return None
    own = {*packages_of(cell.axes), *cell.imported}
    names = [name for name in cell.installed if name in own or name not in SEED_PACKAGES]
    if len(names) > _MOST_PINS:
        names = [name for name in names if name in own]
    words = ["uv", "run", "--no-project", "--isolated", "--python", minor_of(cell.python or "3")]
    if names:
        words += ["--with", ",".join(f"{name}=={cell.installed[name]}" for name in names)]
    variables = [f"{name}={shlex.quote(value)}" for name, value in variables_of(cell.axes).items()]
    return " ".join([*variables, shlex.join([*words, *command])])


def _with_the_harness(case: Case, cell: CellResult) -> str:
    axes = [f"{key}={value}" for key, value in cell.axes.items() if case.base.get(key) != value]
    axes += [f"{key}=null" for key in case.base if key not in cell.axes]
    return shlex.join(["repro", "run", case.name, *axes])
