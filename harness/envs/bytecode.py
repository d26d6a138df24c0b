"""Bytecode, compiled once per wheel and interpreter, and only for what attempts import.

An attempt reports only the names of modules. The harness compiles their sources itself, and links the result into
each environment that has the same files. So no attempt writes what another executes.
"""

from __future__ import annotations

import os
import threading
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from harness.envs.environment import Environment
from harness.envs.supplies import Supplies
from harness.model.lock import digest
from harness.system.files import link_or_copy, read_inside, walk_files, write_atomically
from harness.system.once import Once
from harness.system.tools import run_tool

_COMPILER = Path(__file__).parents[1] / "inside" / "compile_files.py"
_LOT = 250
_STANDARD = "(standard library)"


def _cached(source: str, minor: str) -> str:
    folder, _, name = source.rpartition("/")
    return os.path.join(*folder.split("/"), "__pycache__", f"{name[:-3]}.cpython-{minor.replace('.', '')}.pyc")


def _is_current(bytecode: str, source: str) -> bool:
    try:
        with open(bytecode, "rb") as file:
            head = file.read(16)
        stamp = (int(os.stat(source).st_mtime) & 0xFFFFFFFF).to_bytes(4, "little")
    except OSError:
        return False
    return stamp in (head[4:8], head[8:12]) or head[4:8] in (b"\1\0\0\0", b"\3\0\0\0")


class Shelf:
    """The shared bytecode of one wheel. An empty file marks a source that is never cached."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.lock = threading.Lock()
        self.claimed: set[str] = set()
        start = len(str(path)) + 1
        self.files = {entry.path[start:] for entry in walk_files(path) if entry.name.endswith(".pyc")}


class Bytecode:
    """The bytecode of one environment."""

    def __init__(self, supplies: Supplies, shelves: Once[Shelf], env: Environment) -> None:
        self._supplies = supplies
        self._env = env
        self._minor = env.lock.interpreter.minor
        self._marker = env.path / "__pycache__" / "modules"  # those that this environment has its bytecode for
        self._seen = set(read_inside(env.path, "__pycache__/modules").decode("utf-8", "replace").split())
        self._pending: list[str] = []
        self._linked: dict[str, set[str]] = {}
        self._guard = threading.Lock()
        # Bytecode holds its source's time, so only environments whose files have the same times can share it.
        stamps = {file.name: (file.sha256, env.infos[file.name] / "METADATA") for file in env.lock.files}
        if not env.lock.interpreter.path:
            stamps[_STANDARD] = (str(env.python.home), env.python.library / "os.py")
        self._keys = {
            name: digest(what, self._minor, int(path.stat().st_mtime)) for name, (what, path) in stamps.items()
        }
        self._shelves = shelves

    def _shelf(self, owner: str) -> Shelf:
        key = self._keys[owner]
        return self._shelves.get(key, lambda: Shelf(self._supplies.store.get("bytecode", key, lambda _: None)))

    def _root(self, owner: str) -> Path:
        return self._env.python.library if owner == _STANDARD else self._env.site

    def link(self) -> None:
        """Brings in what has been compiled for these wheels so far."""
        with self._guard:
            for owner in self._keys:
                shelf, done, root = self._shelf(owner), self._linked.setdefault(owner, set()), self._root(owner)
                for name in shelf.files - done if len(shelf.files) != len(done) else ():
                    source, target = os.path.join(shelf.path, name), os.path.join(root, name)
                    done.add(name)
                    with suppress(OSError):  # missing bytecode costs time, and nothing else
                        if owner == _STANDARD and os.path.exists(target) and not os.path.samefile(source, target):
                            os.unlink(target)
                        if not os.path.exists(target) and os.path.getsize(source):
                            os.makedirs(os.path.dirname(target), exist_ok=True)
                            link_or_copy(source, target)

    def _source(self, module: str) -> tuple[str, str] | None:
        if found := self._env.modules.get(module):
            return found if found[1].endswith(".py") else None
        if _STANDARD in self._keys and all(part.isidentifier() for part in module.split(".")):
            for path in (module.replace(".", "/") + ending for ending in (".py", "/__init__.py")):
                if os.path.isfile(self._env.python.library / path):
                    return _STANDARD, path
        return None

    def _claim(self) -> list[tuple[Shelf, str, str]]:
        """Some sources that nobody has compiled or is compiling. Small lots let threads share the work."""
        todo: list[tuple[Shelf, str, str]] = []
        with self._guard:
            while self._pending and len(todo) < _LOT:
                if not (found := self._source(self._pending.pop())):
                    continue
                owner, path = found
                shelf, name, root = self._shelf(owner), _cached(path, self._minor), self._root(owner)
                with shelf.lock:
                    claimed = name in shelf.files or name in shelf.claimed
                    if not claimed and not _is_current(os.path.join(root, name), os.path.join(root, path)):
                        shelf.claimed.add(name)
                        todo.append((shelf, name, os.path.join(root, path)))
        return todo

    def learn(self, modules: Iterable[str]) -> None:
        """Compiles these modules where nobody has yet, and brings in all that is compiled."""
        with self._guard:
            new = set(modules) - self._seen
            self._seen |= new
            self._pending += new
            if self._seen and not self._pending:
                return
        grown = set()
        while todo := self._claim():
            python = self._supplies.interpreters.for_host(self._env.lock.interpreter, self._env.lock.target)
            pairs = "\0".join(part for shelf, name, source in todo for part in (source, os.path.join(shelf.path, name)))
            run_tool([python.program, "-I", "-S", "-B", _COMPILER], given=os.fsencode(pairs))
            for shelf in {shelf for shelf, _, _ in todo}:
                with shelf.lock:
                    shelf.files = shelf.files | {n for s, n, _ in todo if s is shelf and os.path.exists(shelf.path / n)}
                grown.add(shelf)
        for shelf in grown:
            with suppress(OSError):
                self._supplies.store.measure(shelf.path)
        self.link()
        if not any(shelf.claimed - shelf.files for shelf in map(self._shelf, self._keys)):
            with self._guard, suppress(OSError):
                write_atomically(self._marker, "\n".join(self._seen).encode("utf-8", "replace"))
