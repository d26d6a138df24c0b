"""The part of a reply with which anyone can check it: the smallest script, and one command."""

from __future__ import annotations

import shlex
from collections.abc import Iterator

from harness.model.answer.evidence import script_of
from harness.model.answer.record import CaseRecord
from harness.model.case.axis import SEED_PACKAGES, packages_of, variables_of
from harness.model.case.definition import CASE_FILE, Case, Cell
from harness.model.case.hosts import Host
from harness.model.case.pythons import minor_number, minor_of
from harness.model.results.run import CellResult
from harness.model.text.display import plain
from harness.model.text.privacy import Censor
from harness.render.markdown import code_block, inline_code
from harness.workspace.cases.scripts import command_of, files_to_run

_MOST_PINS = 150  # each is pinned, since an unpinned one would be today's
_OLDEST_MINOR_OF_UV = 8
_ONLY_FOR_THE_HARNESS = {"image", "checkout", "cuda"}


def script_and_command(
    record: CaseRecord, failing: CellResult, censor: Censor, room: int
) -> Iterator[str]:
    """The script is shown byte for byte as it ran, or not at all. It may take `room` characters."""
    case, shrunk = record.case, record.shrunk
    if shrunk and shrunk.fails_in:
        failing = shrunk.fails_in
    cell = Cell(case, failing.axes)
    name = script_of(case, failing.axes) or ""
    heading, text = "The script", files_to_run(cell).get(name, b"").decode("utf-8", "replace")
    if shrunk and shrunk.script:
        heading, text = "The smallest script found", shrunk.script

    survives = censor.text(plain(text)) == text and "\ufffd" not in text
    is_shown = survives and 0 < len(text) <= room
    if is_shown:
        yield f"{heading}, {inline_code(name)}:"
        yield code_block(text, "python", exact=True)

    has_more_files = {*case.contents, *case.withheld} - {
        name,
        CASE_FILE,
        *_others_scripts(case),
    } or case.files
    is_alone = is_shown and not has_more_files and not case.all_indexes
    command = _with_uv(failing, command_of(cell)) if is_alone else None
    if command and censor.text(command) == command:
        system = {"windows": " on Windows", "macos": " on macOS"}.get(failing.axes["platform"], "")
        yield f"To check it{system}:"
    else:
        yield "To check it, with repro-harness and this case:"
        command = censor.text(_with_the_harness(case, censor.stored(failing)))
    yield code_block(command, "sh")


def _others_scripts(case: Case) -> set[str | None]:
    """Such as a workaround's."""
    return {script for block in case.matrix.blocks for script in block.axes.get("script", ())}


def _with_uv(cell: CellResult, command: tuple[str, ...]) -> str | None:
    """None where uv alone could not give the cell's environment."""
    if cell.conda or cell.sources or cell.forced or cell.axes.keys() & _ONLY_FOR_THE_HARNESS:
        return None
    variables = variables_of(cell.axes)
    is_too_old = not cell.python or minor_number(cell.python) < _OLDEST_MINOR_OF_UV
    needs_posix_shell = variables and cell.axes["platform"] == "windows"
    if is_too_old or needs_posix_shell:
        return None
    own = {*packages_of(cell.axes), *cell.imported}
    names = [name for name in cell.installed if name in own or name not in SEED_PACKAGES]
    if len(names) > _MOST_PINS:
        return None
    words = ["uv", "run", "--no-project", "--isolated", "--python", minor_of(cell.python or "3")]
    if names:
        words += ["--with", ",".join(f"{name}=={cell.installed[name]}" for name in names)]
    assignments = [f"{name}={shlex.quote(value)}" for name, value in variables.items()]
    return " ".join([*assignments, shlex.join([*words, *command])])


def _with_the_harness(case: Case, cell: CellResult) -> str:
    axes = [f"{key}={value}" for key, value in cell.axes.items() if case.base.get(key) != value]
    axes += [f"{key}=null" for key in case.base if key not in cell.axes]
    hosts = dict.fromkeys(Host.of_url(download.url) for download in cell.downloads)
    flags = [f"--allow-download={one.label}" for one in hosts if not one.is_among(case.downloads)]
    return shlex.join(["repro", "run", case.name, *axes, *flags])
