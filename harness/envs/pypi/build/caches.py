"""What one build of a package leaves to the next: the caches of ccache, sccache and Cython.

Each build still starts from a clean tree, and the caches go by content. So a wheel is what a clean
build would give, in whatever order the commits come.
"""

from __future__ import annotations

import os
import shutil
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from harness.model.results.lock import digest
from harness.model.text.display import count, describe_seconds
from harness.record import Record
from harness.store.core import Store
from harness.system import machine, progress
from harness.system.files import INSIDE_FOLDER, read_inside, write_tree
from harness.system.packages import SystemPackage

KIND = "compiled"
CYTHON_CACHE = INSIDE_FOLDER / "cython_cache.py"
_COMPILERS = ("cc", "c++", "gcc", "g++", "clang", "clang++", "x86_64-linux-gnu-gcc")
_COMPILED = (".c", ".cc", ".cpp", ".cxx", ".pyx")
_LOG = "compiled.log"
_QUIET_SECONDS = 2  # a build that is over by then needs no word


def missing_packages() -> list[SystemPackage]:
    wanted = ["ccache", *["sccache"] * bool(shutil.which("cargo"))]
    missing = [SystemPackage(name) for name in wanted if not shutil.which(name)]
    return missing if machine.PLATFORM == "linux" else []


class Cache(Record, frozen=True):
    """One package's caches, as one build may use them."""

    folder: Path
    is_writable: bool

    def set_up(self, work: Path, seen: Path, variables: Mapping[str, str]) -> dict[str, str]:
        """The build's variables, so that it uses them. It sees the folder `work` as `seen`."""
        shims = work / "shims"
        shims.mkdir()
        found = {**variables, "PATH": os.pathsep.join([str(seen / "shims"), variables["PATH"]])}
        if ccache := shutil.which("ccache"):
            for name in filter(shutil.which, _COMPILERS):
                (shims / name).symlink_to(ccache)
            found |= self._for_ccache(work, seen, variables)
        if self.is_writable and (sccache := shutil.which("sccache")) and seen != work:
            found |= {"RUSTC_WRAPPER": sccache, "SCCACHE_DIR": str(self.folder / "sccache")}
        if seen != work:  # its keys hold paths, which are stable only in the sandbox
            found |= {"REPRO_CYTHON_CACHE": str(self.folder / "cython")}
            found |= {"REPRO_BUILD_ROOT": str(seen)}
        return found

    def _for_ccache(self, work: Path, seen: Path, variables: Mapping[str, str]) -> dict[str, str]:
        found = {
            "CCACHE_DIR": str(self.folder / "ccache"),
            "CCACHE_TEMPDIR": str(seen / "tmp"),
            "CCACHE_STATSLOG": str(seen / _LOG),
            # The direct mode would miss a new header that hides one of the same name.
            "CCACHE_NODIRECT": "1",
            "CCACHE_SLOPPINESS": "include_file_ctime,include_file_mtime",  # all were just written
        }
        if seen == work:
            found |= {"CCACHE_BASEDIR": str(work), "CCACHE_NOHASHDIR": "1"}
        if not self.is_writable:
            found |= {"CCACHE_READONLY": "1", "CCACHE_NOSTATS": "1"}
        for name in ("CC", "CXX"):
            if name in variables and "ccache" not in variables[name]:
                found[name] = f"ccache {variables[name]}"
        return found


def stand_in_for_cython(work: Path, python: Path) -> None:
    script = f'#!/bin/sh\nexec "{python}" "{CYTHON_CACHE}" "$@"\n'
    write_tree(work, {"shims/cython": script.encode()}, executables=["shims/cython"])


@contextmanager
def cache_of(store: Store, package: str, python: Path, *, is_writable: bool) -> Iterator[Cache]:
    """Builds that compile take turns, since each would otherwise do the other's work again."""
    folder = store.get(KIND, digest(package), lambda _: None)
    try:
        with ExitStack() as held:
            if is_writable and not store.recall("pure", digest(package), bool):
                held.enter_context(store.locked(folder.with_name(digest(package, str(python)))))
            yield Cache(folder, is_writable)
    finally:
        if is_writable:
            store.record_size(folder)
        store.release(folder)


class BuildProgress:
    """Reports how far a build is, from ccache's log and from the package's last build."""

    def __init__(self, store: Store, package: str, label: str, work: Path) -> None:
        self._store = store
        self._key = digest(package)
        self._label = label
        self._work = work
        self._began = time.monotonic()
        # When files were first seen done, and how many.
        self._first: tuple[float, int] | None = None
        self._total = store.recall("compiled-files", self._key, int) or sum(
            name.endswith(_COMPILED) for _, _, names in os.walk(work / "source") for name in names
        )

    def report(self) -> None:
        now, done = time.monotonic(), self._done()
        if now - self._began < _QUIET_SECONDS:
            return
        text = f"building {self._label}"
        if done:
            self._first = since, before = self._first or (now, done)
            text += f": {done} of about {count(max(done, self._total), 'file')}"
            if before < done < self._total:
                left = (now - since) / (done - before) * (self._total - done)
                text += f", about {describe_seconds(left)} left"
        progress.report(text)

    def end(self, *, is_pure: bool) -> None:
        self._store.remember("pure", self._key, is_pure)
        self._store.remember("compiled-files", self._key, self._done())

    def _done(self) -> int:
        """ccache logs a `# PATH` for each call, and then what came of it."""
        calls = read_inside(self._work, _LOG, 2**24).split(b"# ")
        return sum(b"\ncache_miss" in call or b"_cache_hit" in call for call in calls)
