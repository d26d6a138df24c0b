"""The command, the variables and the mounts of an attempt, as the script will see them."""

from __future__ import annotations

import os
import re
import shutil
from pathlib import Path, PurePath, PurePosixPath

from harness.envs.environment import SpellPath
from harness.model.case.axis import variables_of
from harness.model.case.definition import Case
from harness.model.case.pythons import is_python_program
from harness.record import Record
from harness.runners.base import Job
from harness.system.bubblewrap import Mount
from harness.system.caps import caps_of
from harness.system.files import read_inside

PRIVATE = PurePosixPath("/repro")  # where an isolated attempt finds its own folder
PRIVATE_TMP = PurePosixPath("/tmp")
SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"
# In the order of `conda activate`.
_CONDA_PATH_ON_WINDOWS = (
    "",
    "Library/mingw-w64/bin",
    "Library/usr/bin",
    "Library/bin",
    "Scripts",
    "bin",
)
_NETWORK_VARIABLE = re.compile(
    r"(https?|no|all)_proxy|SSL_CERT_FILE|REQUESTS_CA_BUNDLE|CURL_CA_BUNDLE", re.IGNORECASE
)


class View(Record, frozen=True):
    """How the script names things."""

    own: PurePath  # the attempt's folder
    tmp: PurePath
    spell: SpellPath = str

    def place(self, name: str) -> str:
        return self.spell(self.own / name)


def own_mounts(folder: Path) -> list[Mount]:
    return [(folder / "tmp", Path(PRIVATE_TMP)), (folder, Path(PRIVATE))]


def writable_mounts(job: Job) -> list[Mount]:
    mounts = own_mounts(job.folder)
    if caps_of(job.cell.case).disk:  # so that the cap counts what is put there
        mounts.append((job.folder / "shm", Path("/dev/shm")))
    return mounts


def readable_mounts(job: Job) -> list[Mount]:
    folders = [job.env.path, job.env.python.home, job.inside, *job.supplement.folders]
    mounts = [(path, path) for path in dict.fromkeys(folders)]  # conda has Python inside
    for place, source in job.files.items():
        mounts.append((source, Path(PRIVATE, place)))
    return mounts


def copy_files(job: Job) -> None:
    """Copies a case's downloads to where its script expects them.

    With no mounts, a private copy keeps the stored file safe.
    """
    for place, source in job.files.items():
        (job.folder / place).unlink()
        shutil.copy(source, job.folder / place)


def command(job: Job, view: View, python: str | None = None) -> list[str]:
    """The job's command, with its program looked up in the environment."""
    env = job.env
    python = python or view.spell(env.program)
    program, *arguments = job.command
    if is_python_program(program):
        return [python, *arguments]
    if program.endswith(".py") and (job.folder / "work" / program).is_file():
        return [python, program, *arguments]
    # A package's program was written on the host, so its first line names the wrong Python.
    if env.is_foreign and read_inside(env.scripts, program, 2) == b"#!":
        return [python, view.spell(env.scripts / program), *arguments]
    if env.is_windows and (env.scripts / f"{program}-script.py").is_file():  # conda's way
        return [python, view.spell(env.scripts / f"{program}-script.py"), *arguments]
    if env.is_windows and (env.scripts / f"{program}.exe").is_file():
        return [view.spell(env.scripts / f"{program}.exe"), *arguments]
    return [program, *arguments]


def variables(job: Job, view: View, system_path: str, *, isolated: bool) -> dict[str, str]:
    """All of the script's variables. The caller's shell supplies none but those for the network."""
    found = _network_variables(job.cell.case)
    prefix = view.spell(job.env.path)
    if job.env.lock.conda:
        found |= {"CONDA_PREFIX": prefix, "CONDA_DEFAULT_ENV": prefix, "CONDA_SHLVL": "1"}
    else:
        found["VIRTUAL_ENV"] = prefix
    found["PYTHONUNBUFFERED"] = "1"  # so that a crash loses no output
    if job.env.is_windows:
        found |= _windows_variables(job, view, system_path)
    else:
        found |= _unix_variables(job, view, system_path) | job.supplement.variables
    if job.gpu:
        found["CUDA_VISIBLE_DEVICES"] = job.gpu.uuid
    if not isolated:  # nothing else keeps the script's bytecode out of the store
        found["PYTHONDONTWRITEBYTECODE"] = "1"
    found |= job.env.activation
    found |= _gateway_variables(job, view)
    found |= variables_of(job.cell.axes)
    if job.terminal:
        return _terminal_variables(job.cell.case) | found
    return found | _probe_variables(job, view, found.get("PYTHONPATH"))


def _network_variables(case: Case) -> dict[str, str]:
    if not (case.network and case.trusted):
        return {}
    return {name: value for name, value in os.environ.items() if _NETWORK_VARIABLE.fullmatch(name)}


def _gateway_variables(job: Job, view: View) -> dict[str, str]:
    if job.gateway is None:
        return {}
    found = {name: view.place(place) for name, place in job.gateway.paths.items()}
    found |= job.gateway.variables
    if not job.env.is_windows:  # curl reads only this spelling
        found |= {name.lower(): value for name, value in found.items() if name.endswith("_PROXY")}
    return found


def _windows_variables(job: Job, view: View, system_path: str) -> dict[str, str]:
    home = job.env.python.home
    folders = [job.env.scripts, home, home / "Library" / "bin"]
    if job.env.lock.conda:
        folders = [home / name for name in _CONDA_PATH_ON_WINDOWS]
    variables = {
        "PATH": ";".join([*map(view.spell, folders), system_path]),
        "USERPROFILE": view.place("home"),
        "TEMP": view.spell(view.tmp),
        "TMP": view.spell(view.tmp),
        "CUDA_VISIBLE_DEVICES": "-1",  # Windows takes an empty variable for an unset one
    }
    # Tcl looks for its scripts beside the program, which is the environment's copy of Python.
    if start_script := next(home.glob("Library/lib/tcl*/init.tcl"), None):
        variables["TCL_LIBRARY"] = view.spell(start_script.parent)
    return variables


def _unix_variables(job: Job, view: View, system_path: str) -> dict[str, str]:
    is_mac = job.env.lock.target.platform == "macos"
    return {
        "PATH": f"{view.spell(job.env.scripts)}:{system_path}",
        "HOME": view.place("home"),
        "TMPDIR": view.spell(view.tmp),
        "LANG": "en_US.UTF-8" if is_mac else "C.UTF-8",  # macOS has no C.UTF-8
        "USER": "repro",
        "LOGNAME": "repro",
        "CUDA_VISIBLE_DEVICES": "",
    }


def _terminal_variables(case: Case) -> dict[str, str]:
    return {"TERM": os.environ.get("TERM", "dumb"), "PS1": f"({case.name}) \\W $ "}


def _probe_variables(job: Job, view: View, python_path: str | None) -> dict[str, str]:
    """The probe removes these again before the script starts."""
    folders = [view.spell(job.inside / "probe")]
    if python_path:
        folders.append(python_path)
    separator = ";" if job.env.is_windows else ":"
    return {"PYTHONPATH": separator.join(folders), "REPRO_PROBE": view.place("probe")}
