"""Filling an empty folder with exactly the files of a lock, by uv or by pip."""

from __future__ import annotations

import os
import sys
from pathlib import Path

from harness.envs import tags
from harness.envs.environment import Environment, as_windows
from harness.envs.index import stable
from harness.envs.releases import Fit, of_version
from harness.envs.supplies import Supplies
from harness.errors import Unbuildable
from harness.model.case import Case
from harness.model.lock import DEFAULT_INDEX, LockedFile
from harness.model.pythons import minor_of
from harness.model.text import one_line
from harness.system import machine
from harness.system.files import sha256_of
from harness.system.tools import Output, run_tool
from harness.system.trees import link_or_copy, remove_tree


def _built(supplies: Supplies, env: Environment, case: Case, file: LockedFile) -> Path:
    lock = env.lock
    return supplies.built(
        file, lock.interpreter, lock.target, indexes=case.indexes, trusted=case.trusted
    ).path


def _lay_out_foreign(env: Environment) -> None:
    """What `venv` would make, for an interpreter that cannot run here."""
    env.site.mkdir(parents=True)
    env.scripts.mkdir()
    if env.is_windows:
        home = env.python.home
        # Windows looks for a module's DLLs beside the program, so those of the standard library must be there too.
        libraries = (*home.glob("Library/bin/*.dll"), *home.glob("*.dll"))
        for name, path in {path.name: path for path in (home / "python.exe", *libraries)}.items():
            link_or_copy(path, env.scripts / name)
        settings = f"home = {as_windows(home)}\ninclude-system-site-packages = false\n"
        (env.path / "pyvenv.cfg").write_text(
            f"{settings}version = {env.lock.interpreter.version}\n", "utf-8"
        )


def _move_scripts(env: Environment) -> None:
    """An install into a plain folder leaves a package's programs among its modules."""
    for folder in (env.site / "bin", env.site / "Scripts"):
        if folder.is_dir() and not (folder / "__init__.py").exists():
            for script in folder.iterdir():
                script.replace(env.scripts / script.name)
            remove_tree(folder)


def with_uv(supplies: Supplies, env: Environment, case: Case) -> None:
    lock, uv = env.lock, supplies.uv
    where: list[str | Path] = ["-p", env.path]
    if env.is_foreign:
        _lay_out_foreign(env)
        where = [
            "-p",
            supplies.interpreters.for_host(lock.interpreter, lock.target).program,
            "--target",
            env.site,
        ]
    else:
        uv.make_venv(env.python.program, env.path)
    known = {index.rpartition("@")[2].rpartition("://")[2].rstrip("/") for index in case.indexes}
    known |= {
        index.rpartition("@")[2].rpartition("://")[2] for index in supplies.index.settings.extra
    }
    lines, offered = [], []
    for file in lock.files:
        if file.is_indexed_wheel:
            lines.append(f"{file.name}=={file.version} --hash=sha256:{file.sha256}")
            if file.index != DEFAULT_INDEX and (file.index or "").rpartition("://")[2] not in known:
                offered.append(
                    supplies.index.locate(file.name, file.filename, file.index, case.indexes)
                )
        else:
            wheel = _built(supplies, env, case, file)
            lines.append(f"{file.name} @ {wheel.as_uri()} --hash=sha256:{sha256_of(wheel)}")
    with supplies.store.scratch() as folder:
        (folder / "lock.txt").write_text("\n".join(lines), "utf-8")
        words = ["-r", folder / "lock.txt", "--no-deps", "--require-hashes", "--no-build", *where]
        words += ["--python-platform", tags.uv_platform(lock.target)]
        uv.install(words, uv.configure(folder, case.indexes, offered))
    if env.is_foreign:
        _move_scripts(env)


def _newest_pip(supplies: Supplies, python: str, case: Case) -> Path:
    """A pip of the cell's day may not know today's wheel tags, so the newest that runs installs the lock."""
    files = [
        file
        for file in supplies.index.files("pip", case.indexes)
        if file.filename.endswith(".whl") and file.sha256
    ]
    fit = Fit(python, machine.host())
    versions = stable(file for file in files if fit.usable("pip", [file]))
    if not versions:
        import virtualenv.seed.wheels.embed as embedded

        if bundled := embedded.get_embed_wheel("pip", minor_of(python)):
            return Path(bundled.path)
        raise Unbuildable("installer: pip needs a pip wheel, and the index has none")
    file = of_version(files, str(versions[-1]))[0]
    return supplies.wheels.download(
        LockedFile("pip", file.version, file.filename, file.sha256 or "", file.index), case.indexes
    )


def _must(done: Output, what: str) -> None:
    if not done.ok:
        last = one_line(done.errors.strip().rpartition("\n")[2])
        raise Unbuildable(
            f"{what} failed: {last}",
            transient="[Errno" in done.errors,
            detail=done.text + done.errors,
        )


def with_pip(supplies: Supplies, env: Environment, case: Case) -> None:
    lock = env.lock
    host = supplies.interpreters.for_host(lock.interpreter, lock.target)
    clean = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("PIP_", "PYTHON", "VIRTUAL"))
    }
    clean["PIP_CONFIG_FILE"] = os.devnull
    if env.is_foreign:
        _lay_out_foreign(env)
    elif int(lock.interpreter.minor[2:]) <= 8:  # virtualenv no longer serves these
        _must(
            run_tool([host.program, "-I", "-m", "venv", "--without-pip", env.path], env=clean),
            "venv",
        )
    else:
        words = [
            "--no-seed",
            "--app-data",
            supplies.store.session / "virtualenv",
            "-p",
            host.program,
            env.path,
        ]
        _must(
            run_tool([sys.executable, "-m", "virtualenv", *map(str, words)], env=clean),
            "virtualenv",
        )
    wheels = [
        supplies.wheels.download(file, case.indexes)
        if file.is_indexed_wheel
        else _built(supplies, env, case, file)
        for file in lock.files
    ]
    options = [
        "--no-deps",
        "--no-index",
        "--no-cache-dir",
        "--disable-pip-version-check",
        "--no-warn-script-location",
    ]
    elsewhere = lock.target != machine.host()
    if elsewhere:
        options += ["--target", str(env.site), "--no-compile"]
        options += [f"--platform={tag}" for tag in tags.platform_tags(lock.target)]
    if wheels:
        # pip is started before anything is installed, so no package's start-up code runs outside the sandbox.
        pip = _newest_pip(supplies, host.interpreter.version, case) / "pip"
        program = host.program if env.is_foreign else env.program
        _must(run_tool([program, "-I", pip, "install", *options, *wheels], env=clean), "pip")
    if elsewhere:
        _move_scripts(env)


INSTALLERS = {"uv": with_uv, "pip": with_pip}
