"""Bytecode, compiled once per wheel and interpreter, and only for what attempts import.

An attempt reports only the names of modules. The harness compiles their sources itself, and links the result into
each environment that has the same files. So no attempt writes what another executes.
"""

from __future__ import annotations

import os
import threading
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from harness.envs.environment import Environment
from harness.envs.foresight import foresee
from harness.envs.listing import module_of
from harness.envs.supplies import Supplies
from harness.model.lock import digest
from harness.system.files import read_inside, write_atomically
from harness.system.once import Once
from harness.system.tools import run_tool
from harness.system.trees import link_files, sizes_and_times

_COMPILER = Path(__file__).parents[1] / "inside" / "compile_files.py"
MARKER = "__pycache__/modules"
_SEAL = 10**9
_STANDARD = "(standard library)"


def _cached(source: str, minor: str) -> str:
    """Where the bytecode of a source lies. Both paths are relative, and written with `/`."""
    folder, slash, name = source.rpartition("/")
    return f"{folder}{slash}__pycache__/{name[:-3]}.cpython-{minor.replace('.', '')}.pyc"


def is_sealed(size: int, time_ns: int) -> bool:
    """The compiler sets each file's time by its size, so that any later write to it shows."""
    return time_ns == (_SEAL + size) * 10**9


def _is_current(bytecode: str, source: str) -> bool:
    try:
        with open(bytecode, "rb") as file:
            head = file.read(16)
        stamp = (int(os.stat(source).st_mtime) & 0xFFFFFFFF).to_bytes(4, "little")
    except OSError:
        return False
    return stamp in (head[4:8], head[8:12]) or head[4:8] in (b"\1\0\0\0", b"\3\0\0\0")


class Shelf:
    """The shared bytecode of one wheel. On disk, an empty file marks a source that is never cached.

    `settled` holds the modules that need no more work, and `files` the bytecode to link.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.lock = threading.Lock()
        sizes = {}
        for name, (size, time) in sizes_and_times(path).items():
            if name.endswith(".pyc") and is_sealed(size, time):
                sizes[name] = size
            elif name.endswith(".pyc"):
                with suppress(FileNotFoundError):
                    os.truncate(path / name, 0)  # for every link to it
                    os.unlink(path / name)
        self.files = frozenset(name for name, size in sizes.items() if size)
        self.settled = frozenset(module_of(name.replace("__pycache__/", "")) for name in sizes)


class Bytecode:
    """The bytecode of one environment."""

    def __init__(self, supplies: Supplies, shelves: Once[Shelf], env: Environment) -> None:
        self._supplies = supplies
        self._shelves = shelves
        self._env = env
        self._minor = env.lock.interpreter.minor
        self._learnt = frozenset(read_inside(env.path, MARKER).decode("utf-8", "replace").split())
        self._linked: dict[str, frozenset[str]] = {}
        self._guard = threading.Lock()
        # Bytecode holds its source's time, so only environments whose files have the same times can share it.
        stamps = {
            file.name: (file.sha256, env.infos[file.name] / "METADATA") for file in env.lock.files
        }
        if not env.lock.interpreter.path:
            stamps[_STANDARD] = (str(env.python.home), env.python.library / "os.py")
        self._keys = {
            name: digest(what, self._minor, int(path.stat().st_mtime))
            for name, (what, path) in stamps.items()
        }

    @property
    def is_new(self) -> bool:
        return not self._learnt

    def _shelf(self, owner: str) -> Shelf:
        key = self._keys[owner]
        return self._shelves.get(
            key, lambda: Shelf(self._supplies.store.get("bytecode", key, lambda _: None))
        )

    def _root(self, owner: str) -> Path:
        return self._env.python.library if owner == _STANDARD else self._env.site

    def _source(self, owner: str, module: str) -> str | None:
        """The module's file below its root, if it is written in Python."""
        if owner != _STANDARD:
            path = self._env.modules[module][1]
            return path if path.endswith(".py") else None
        if not all(
            part.isidentifier() for part in module.split(".")
        ):  # an attempt can report any text
            return None
        paths = (module.replace(".", "/") + ending for ending in (".py", "/__init__.py"))
        return next((path for path in paths if os.path.isfile(f"{self._root(owner)}/{path}")), None)

    def foresee(self, scripts: Iterable[str]) -> set[str]:
        """What these scripts will import from the packages, as far as it is not compiled yet."""

        def read(module: str) -> tuple[str, bool] | None:
            owner, path = self._env.modules.get(module, ("", ""))
            if not path.endswith(".py") or module in self._shelf(owner).settled:
                return None
            with suppress(OSError), open(f"{self._env.site}/{path}", encoding="latin-1") as file:
                return file.read(), path.endswith("/__init__.py")
            return None

        return foresee(scripts, read)

    def _compile(self, owner: str, modules: Collection[str]) -> None:
        """The caller holds the shelf's lock."""
        shelf, root = self._shelf(owner), self._root(owner)
        sources = (self._source(owner, module) for module in modules if module not in shelf.settled)
        todo = {_cached(path, self._minor): f"{root}/{path}" for path in sources if path}
        todo = {
            name: source
            for name, source in todo.items()
            if not _is_current(f"{root}/{name}", source)
        }
        if todo:
            python = self._supplies.interpreters.for_host(
                self._env.lock.interpreter, self._env.lock.target
            )
            pairs = "\0".join(f"{source}\0{shelf.path}/{name}" for name, source in todo.items())
            run_tool(
                [python.program, "-I", "-S", "-B", _COMPILER, str(_SEAL)], given=os.fsencode(pairs)
            )
            with suppress(OSError):  # missing bytecode costs time, and nothing else
                shelf.files |= {name for name in todo if os.path.getsize(f"{shelf.path}/{name}")}
                self._supplies.store.measure(shelf.path)
        shelf.settled = shelf.settled.union(modules)

    def _link(self) -> None:
        """Brings in what has been compiled for these wheels so far."""
        doubtful = frozenset(
            _cached(path, self._minor) for path in self._env.shared if path.endswith(".py")
        )
        with self._guard:
            for owner in self._keys:
                shelf, done = self._shelf(owner), self._linked.get(owner, doubtful)
                files = shelf.files
                self._linked[owner] = files | done
                with suppress(OSError):
                    # conda-forge's own bytecode can be stale, and then ours takes its place.
                    link_files(
                        shelf.path, files - done, self._root(owner), replace=owner == _STANDARD
                    )

    def learn(self, modules: Iterable[str]) -> None:
        """Compiles these modules where nobody has yet, and brings in all that is compiled."""
        new = set(modules) - self._learnt
        if not new and not self.is_new:
            return
        by_owner: dict[str, set[str]] = {}
        # Where several wheels hold a file, nothing says whose it is, so it belongs on no shelf.
        for module in new - set(map(module_of, self._env.shared)):
            by_owner.setdefault(self._env.modules.get(module, (_STANDARD,))[0], set()).add(module)
        waiting = [
            owner for owner in self._keys if by_owner.get(owner, set()) - self._shelf(owner).settled
        ]
        while waiting:
            # A free shelf first, so that threads which need the same wheels share the work.
            owner = min(waiting, key=lambda owner: self._shelf(owner).lock.locked())
            waiting.remove(owner)
            with self._shelf(owner).lock:
                self._compile(owner, by_owner[owner])
        self._link()
        with self._guard, suppress(OSError):
            self._learnt |= new | {
                "builtins"
            }  # never empty, so that the environment is no longer new
            write_atomically(
                self._env.path / MARKER, "\n".join(self._learnt).encode("utf-8", "replace")
            )
