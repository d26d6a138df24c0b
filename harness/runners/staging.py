"""The fresh folder of one attempt."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from harness.envs.downloads import Downloads
from harness.envs.environment import Environment
from harness.envs.supplies import Supplies
from harness.errors import Unbuildable
from harness.model.case import Cell
from harness.model.lock import digest
from harness.model.result import Gpu
from harness.model.sizes import describe_size
from harness.model.text import one_line
from harness.model.wants import parse_git
from harness.runners.base import Job, Say
from harness.system.files import make_room, read_inside, write_tree
from harness.system.once import Once
from harness.system.tools import run_tool

_INSIDE = Path(__file__).parents[1] / "inside"
_SOURCES = ("warden.py", "windows_warden.py", "probe/sitecustomize.py")
_COMPILE = "from py_compile import compile; compile('warden.py', 'warden.pyc'); compile('probe/sitecustomize.py')"


class Stage:
    def __init__(self, supplies: Supplies) -> None:
        self._supplies = supplies
        self._downloads = Downloads(supplies.store)
        self._insides: Once[Path] = Once()

    def commit(self, cell: Cell) -> str | None:
        if "checkout" not in cell.axes:
            return None
        want = parse_git(cell.axes["checkout"])
        return self._supplies.repositories.commit(want.text, want.revision)

    def files(self, cell: Cell, say: Say) -> dict[str, Path]:
        found = {}
        for file in cell.case.files:

            def progress(done: int, size: int, path: str = file.path) -> None:
                say(
                    f"fetching {path}: {describe_size(done)}"
                    + (f" of {describe_size(size)}" if size else "")
                )

            place = f"home/{file.path[2:]}" if file.path.startswith("~/") else f"work/{file.path}"
            found[place] = self._downloads.fetch(file, progress)
        return found

    def _inside(self, env: Environment) -> Path:
        """The warden and the probe, with their bytecode."""

        def make() -> Path:
            sources = {name: (_INSIDE / Path(name).name).read_bytes() for name in _SOURCES}
            python = self._supplies.interpreters.for_host(env.lock.interpreter, env.lock.target)

            def build(folder: Path) -> None:
                write_tree(folder, sources)
                if not (
                    done := run_tool([python.program, "-I", "-S", "-B", "-c", _COMPILE], cwd=folder)
                ).ok:
                    raise Unbuildable(
                        f"the interpreter does not run: {one_line(done.errors)}", transient=True
                    )

            def sound(folder: Path) -> bool:
                intact = all(read_inside(folder, name) == data for name, data in sources.items())
                return intact and (folder / "warden.pyc").exists()

            return self._supplies.store.get(
                "probes", digest(sources, env.lock.interpreter.minor), build, sound
            )

        return self._insides.get(env.lock.interpreter.minor, make)

    @contextmanager
    def job(
        self,
        cell: Cell,
        env: Environment,
        commit: str | None,
        gpu: Gpu | None,
        shell: Sequence[str] | None = None,
    ) -> Iterator[Job]:
        case, files = cell.case, self.files(cell, lambda _: None)
        with self._supplies.store.scratch() as folder:
            for name in ("work", "home", "tmp", "probe"):
                os.mkdir(folder / name)
            if commit:
                tree = self._supplies.repositories.tree(
                    parse_git(cell.axes["checkout"]).text, commit
                )
                shutil.copytree(tree, folder / "work", symlinks=True, dirs_exist_ok=True)
            write_tree(folder / "work", case.contents, case.executables)
            for place in files:
                make_room(folder, folder / place)
                (folder / place).touch()
            script = f"./{cell.script}" if cell.script.startswith("-") else cell.script
            own = case.command if case.command and "script" not in cell.axes else ("python", script)
            if not (shell or case.command or (folder / "work" / script).is_file()):
                raise Unbuildable(
                    f"the script {script} is neither in the case's folder nor in the checkout"
                )
            yield Job(
                cell,
                env,
                folder,
                self._inside(env),
                tuple(shell or own),
                files,
                gpu,
                terminal=bool(shell),
            )
