"""Filling an empty folder with exactly the files of a lock, by uv or by pip."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from harness.envs.environment import Environment
from harness.envs.pypi.build.source_builds import BuildOptions, SourceBuilds
from harness.envs.pypi.build.wheels import Wheels
from harness.envs.pypi.index import tags
from harness.envs.pypi.index.client import Index
from harness.envs.pypi.index.files import File, of_version, stable
from harness.envs.pypi.index.fit import Fit
from harness.envs.pypi.uv.command import Uv
from harness.errors import Unbuildable
from harness.model.case.definition import Case
from harness.model.case.pythons import minor_number, number_of
from harness.model.results.lock import DEFAULT_INDEX, Interpreter, LockedFile
from harness.model.text.display import one_line
from harness.record import Record, replace
from harness.store.core import Store
from harness.system import machine
from harness.system.files import read_inside, sha256_of
from harness.system.tools import Words, run_tool
from harness.system.trees import link_or_copy, remove_tree

_PIP_OPTIONS = (
    "--no-deps",
    "--no-index",
    "--no-cache-dir",
    "--disable-pip-version-check",
    "--no-warn-script-location",
)
_OLDEST_MINOR_OF_VIRTUALENV = 9


class Installer(Protocol):
    """Puts a lock's packages into an environment."""

    def install(self, env: Environment, case: Case) -> None: ...


def _built(builds: SourceBuilds, file: LockedFile, env: Environment, case: Case) -> Path:
    options = BuildOptions(env.lock.interpreter, env.lock.target, case.indexes, case.trusted)
    if env.lock.conda:
        options = replace(
            options, conda=replace(env.lock, files=()), channels=tuple(case.all_channels)
        )
    if not file.build_tools:  # it needs none, or its lock is from before they were recorded
        file, _ = builds.with_tools(file, options)
    return builds.wheel(file, options).path


def _into_conda(env: Environment) -> list[str]:
    """The installer runs on the host's Python: conda's would load its packages' start-up code."""
    return ["--target", str(env.site)] if env.is_foreign else ["--prefix", str(env.path)]


def _host_and_path(index: str) -> str:
    """An index's address without its scheme and credentials."""
    return index.rpartition("@")[2].rpartition("://")[2].rstrip("/")


class UvInstaller(Record, frozen=True):
    """Installs with uv, from the host."""

    store: Store
    index: Index
    uv: Uv
    builds: SourceBuilds

    def install(self, env: Environment, case: Case) -> None:
        destination: Words
        if env.lock.conda:
            destination = ["-p", env.host_python.program, *_into_conda(env)]
        elif env.is_foreign:
            lay_out_foreign(env)
            destination = ["-p", env.host_python.program, "--target", env.site]
        else:
            self.uv.make_venv(env.python.program, env.path)
            destination = ["-p", env.path]
        lines = [self._requirement(file, env, case) for file in env.lock.files]
        offered = self._from_other_indexes(env.lock.files, case)
        with self.store.scratch() as folder:
            requirements = folder / "lock.txt"
            requirements.write_text("\n".join(lines), "utf-8")
            words: list[str | Path] = ["-r", requirements, *destination]
            words += ["--no-deps", "--require-hashes", "--no-build"]
            words += ["--python-platform", tags.uv_platform(env.lock.target)]
            self.uv.install(words, self.uv.configure(folder, case.indexes, offered))
        if env.is_foreign:
            move_scripts(env)
        if env.lock.conda:
            adopt_scripts(env)

    def _requirement(self, file: LockedFile, env: Environment, case: Case) -> str:
        if file.is_indexed_wheel:
            # For ==2.0, uv would take 2.0+local. === needs the version as the file spells it.
            operator = "===" if f"-{file.version}-" in file.filename else "=="
            return f"{file.name}{operator}{file.version} --hash=sha256:{file.sha256}"
        wheel = _built(self.builds, file, env, case)
        return f"{file.name} @ {wheel.as_uri()} --hash=sha256:{sha256_of(wheel)}"

    def _from_other_indexes(self, files: Sequence[LockedFile], case: Case) -> list[File]:
        """The wheels from indexes that uv is not told of, such as a framework maker's."""
        known = {DEFAULT_INDEX, *map(_host_and_path, (*case.indexes, *self.index.settings.extra))}
        return [
            self.index.locate(file.name, file.filename, file.index, case.indexes)
            for file in files
            if file.is_indexed_wheel and _host_and_path(file.index or "") not in known
        ]


class PipInstaller(Record, frozen=True):
    """Installs with pip, for a case whose bug may be pip's."""

    store: Store
    index: Index
    wheels: Wheels
    builds: SourceBuilds

    def install(self, env: Environment, case: Case) -> None:
        if not env.lock.conda:
            self._make_empty(env)
        wheels = [self._wheel(file, env, case) for file in env.lock.files]
        if not wheels:
            return
        options = list(_PIP_OPTIONS)
        is_for_elsewhere = env.lock.target != machine.host()
        if is_for_elsewhere:
            options += ["--target", str(env.site), "--no-compile"]
            options += [f"--platform={tag}" for tag in tags.platform_tags(env.lock.target)]
        elif env.lock.conda:
            options += [*_into_conda(env), "--ignore-installed"]
        # pip runs from its wheel, and starts while the environment is empty. So no package's
        # start-up code runs outside the sandbox.
        pip = self._newest_pip(env.host_python.interpreter, case) / "pip"
        python = env.host_python.program if env.is_foreign or env.lock.conda else env.program
        self._must("pip", [python, "-I", pip, "install", *options, *wheels])
        if is_for_elsewhere:
            move_scripts(env)
        if env.lock.conda:
            adopt_scripts(env)

    def _make_empty(self, env: Environment) -> None:
        python = env.host_python.program
        if env.is_foreign:
            lay_out_foreign(env)
        elif minor_number(env.lock.interpreter.minor) < _OLDEST_MINOR_OF_VIRTUALENV:
            self._must("venv", [python, "-I", "-m", "venv", "--without-pip", env.path])
        else:
            app_data = self.store.session / "virtualenv"
            words = ["--no-seed", "--app-data", str(app_data), "-p", str(python), str(env.path)]
            self._must("virtualenv", [sys.executable, "-m", "virtualenv", *words])

    def _wheel(self, file: LockedFile, env: Environment, case: Case) -> Path:
        if file.is_indexed_wheel:
            return self.wheels.download(file, case.indexes)
        return _built(self.builds, file, env, case)

    def _newest_pip(self, python: Interpreter, case: Case) -> Path:
        """A pip of the cell's day may not know today's wheel tags, so the newest that runs."""
        fit = Fit(python.version, machine.host())
        files = [
            file
            for file in self.index.files("pip", case.indexes)
            if file.is_wheel and file.sha256 and fit.usable("pip", [file])
        ]
        if versions := stable(files):
            file = of_version(files, str(versions[-1]))[0]
            locked = LockedFile("pip", file.version, file.filename, file.sha256 or "", file.index)
            return self.wheels.download(locked, case.indexes)
        from virtualenv.seed.wheels.embed import get_embed_wheel

        if bundled := get_embed_wheel("pip", python.minor):
            return Path(bundled.path)
        raise Unbuildable("installer: pip needs a pip wheel, and the index has none")

    def _must(self, program: str, command: Words) -> None:
        variables = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("PIP_", "PYTHON", "VIRTUAL"))
        }
        variables["PIP_CONFIG_FILE"] = os.devnull
        # Not in the user's folder, where `-m` would find a module of theirs.
        done = run_tool(command, env=variables, cwd=self.store.session)
        if not done.ok:
            raise Unbuildable(
                f"{program} failed: {one_line(done.last_error)}",
                transient="[Errno" in done.errors,
                detail=done.text + done.errors,
            )


def lay_out_foreign(env: Environment) -> None:
    """Makes what `venv` would."""
    env.site.mkdir(parents=True)
    env.scripts.mkdir()
    if not env.is_windows:
        return
    home = env.python.home
    # Windows looks for a module's DLLs beside the program, so the standard library's go there too.
    files = [home / "python.exe", *home.glob("Library/bin/*.dll"), *home.glob("*.dll")]
    by_name = {path.name: path for path in files}
    for name, path in by_name.items():
        link_or_copy(path, env.scripts / name)
    settings = (
        f"home = {env.spell(home)}\n"
        "include-system-site-packages = false\n"
        f"version = {number_of(env.lock.interpreter.version)}\n"
    )
    (env.path / "pyvenv.cfg").write_text(settings, "utf-8")


def move_scripts(env: Environment) -> None:
    """An install with `--target` leaves a package's programs among its modules."""
    for folder in (env.site / "bin", env.site / "Scripts"):
        is_package = (folder / "__init__.py").exists()
        if folder.is_dir() and not is_package:
            env.scripts.mkdir(exist_ok=True)
            for script in folder.iterdir():
                script.replace(env.scripts / script.name)
            remove_tree(folder)


def adopt_scripts(env: Environment) -> None:
    """Makes the programs that the host's Python installed start the environment's own."""
    installer = os.fsencode(env.host_python.program)
    for script in env.scripts.glob("*"):
        if script.is_symlink() or read_inside(env.scripts, script.name, 2) != b"#!":
            continue
        text = script.read_bytes()
        if installer in text:
            script.write_bytes(text.replace(installer, os.fsencode(env.program), 1))
