"""The command, the variables and the mounts of an attempt, as the script will see them."""

from __future__ import annotations

import marshal
import os
import re
import shutil
import subprocess
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath, PurePosixPath

from harness.model.axes import env_of
from harness.runners.base import Job
from harness.system.files import read_inside

PRIVATE = PurePosixPath("/repro")
SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"
_NETWORK = re.compile(r"(?i)(https?|no|all)_proxy|SSL_CERT_FILE|REQUESTS_CA_BUNDLE|CURL_CA_BUNDLE")


@dataclass(frozen=True)
class View:
    """How the script names things. `own` is the attempt's folder, and `spell` writes a path in its system's way."""

    own: PurePath
    tmp: PurePath
    spell: Callable[[PurePath], str] = str

    def place(self, name: str) -> str:
        return self.spell(self.own / name)


def mounts(job: Job) -> tuple[list[tuple[Path, Path]], list[tuple[Path, Path]]]:
    """The writable and the read-only (outside, inside) pairs of an isolated attempt."""
    writable = [(job.folder / "tmp", Path("/tmp")), (job.folder, Path(PRIVATE))]
    readable = [(path, path) for path in (job.env.path, job.env.python.home, job.inside)]
    return writable, readable + [
        (source, Path(PRIVATE, place)) for place, source in job.files.items()
    ]


def copy_files(job: Job) -> None:
    """With no mounts, a private copy keeps the stored file safe."""
    for place, source in job.files.items():
        (job.folder / place).unlink()
        shutil.copy(source, job.folder / place)


def command(job: Job, view: View, python: str | None = None) -> list[str]:
    python = python or view.spell(job.env.program)
    program, *rest = job.command
    if re.fullmatch(r"python[\d.]*(\.exe)?", program):
        return [python, *rest]
    if program.endswith(".py") and (job.folder / "work" / program).is_file():
        return [python, program, *rest]
    if job.env.is_foreign and read_inside(job.env.scripts, program, 2) == b"#!":
        return [python, view.spell(job.env.scripts / program), *rest]
    if job.env.is_windows and (job.env.scripts / f"{program}.exe").is_file():
        return [view.spell(job.env.scripts / f"{program}.exe"), *rest]
    return [program, *rest]


def variables(job: Job, view: View, system_path: str, *, isolated: bool) -> dict[str, str]:
    """Nothing comes from the caller's shell, but a trusted case with `network` gets its proxies and certificates."""
    env, case, home = job.env, job.cell.case, job.env.python.home
    separator = ";" if env.is_windows else ":"
    folders = [env.scripts, *([home, home / "Library" / "bin"] if env.is_windows else [])]
    found = {
        name: value
        for name, value in os.environ.items()
        if case.network and case.trusted and _NETWORK.fullmatch(name)
    }
    found |= {
        "PATH": separator.join([*map(view.spell, folders), system_path]),
        "VIRTUAL_ENV": view.spell(env.path),
        "PYTHONUNBUFFERED": "1",
        "CUDA_VISIBLE_DEVICES": job.gpu.uuid if job.gpu else "-1" if env.is_windows else "",
    }
    if env.is_windows:
        found |= {"USERPROFILE": view.place("home"), "PYTHONIOENCODING": "utf-8:backslashreplace"}
        found |= {"TEMP": view.spell(view.tmp), "TMP": view.spell(view.tmp)}
    else:
        language = "en_US.UTF-8" if env.lock.target.platform == "macos" else "C.UTF-8"
        found |= {"HOME": view.place("home"), "TMPDIR": view.spell(view.tmp), "LANG": language}
        found |= {"USER": "repro", "LOGNAME": "repro"}
    if not isolated:
        found["PYTHONDONTWRITEBYTECODE"] = "1"
    found |= env_of(job.cell.axes)
    if job.terminal:
        return {"TERM": os.environ.get("TERM", "dumb"), "PS1": f"({case.name}) \\W $ "} | found
    found["PYTHONPATH"] = separator.join(
        filter(None, [view.spell(job.inside / "probe"), found.get("PYTHONPATH")])
    )
    found |= {"REPRO_PROBE": view.place("probe"), "REPRO_DEADLINE": str(case.timeout * 0.9)}
    return found | ({"REPRO_GPU": "1"} if job.gpu else {})


def warden(
    job: Job,
    view: View,
    python: str,
    words: Sequence[str],
    env: Mapping[str, str],
    name: str = "script",
    **terms: bool,
) -> list[str]:
    """Writes the warden's orders and gives the command that starts it. The script's variables never reach it."""
    is_windows = python.endswith(".exe")
    orders = {
        "reap": False,
        "merge": not job.terminal,
        "terminal": job.terminal,
        "inherit": False,
        "listen": False,
    }
    line = subprocess.list2cmdline(words) if is_windows else list(words)
    (job.folder / "probe" / f"{name}.job").write_bytes(
        marshal.dumps({"command": line, "env": dict(env), **orders | terms}, 2)
    )
    return [
        python,
        "-I",
        "-S",
        "-B",
        view.spell(job.inside / ("windows_warden.py" if is_windows else "warden.pyc")),
        view.place("probe"),
        name,
    ]
