"""Asking py-rattler, which runs in a process of its own."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import msgspec

from harness.envs.conda.protocol import Query, Source
from harness.errors import Unbuildable
from harness.model.case.conda_spec import DEFAULT_CHANNEL
from harness.model.results.lock import CondaFile, Target
from harness.model.text.display import one_line
from harness.model.text.redaction import redact
from harness.record import replace
from harness.store.core import Store
from harness.system.settings.conda import CondaSettings, read_conda_settings
from harness.system.settings.merged import Access
from harness.system.tools import run_tool
from harness.system.trees import remove_tree

T = TypeVar("T")

# The harness may have been found through a `sys.path` that a new process does not get.
_START = (
    f"import sys; sys.path.append({str(Path(__file__).parents[3])!a}); "
    "from harness.envs.conda.process import main; main()"
)
_SYSTEMS = {"linux": "linux", "windows": "win", "macos": "osx"}
# The oldest systems that conda-forge supports, so that one interpreter serves every machine.
_OLDEST_SYSTEMS = {
    "windows": {"__win": "0"},
    "macos": {"__unix": "0", "__osx": "11.0"},
    "linux": {"__unix": "0", "__linux": "0", "__glibc": "2.17"},
}
_USUAL_SYSTEMS = {
    "windows": {"__win": "10.0"},
    "macos": {"__unix": "0", "__osx": "13.0"},
    "linux": {"__unix": "0", "__linux": "5.4", "__glibc": "2.17"},
}


def subdir_of(target: Target) -> str:
    """conda's name for a platform, such as `linux-64` or `osx-arm64`."""
    system = _SYSTEMS[target.platform]
    if target.cpu == "x86_64":
        return f"{system}-64"
    if target.platform == "linux":
        return f"{system}-{target.cpu}"
    return f"{system}-arm64"


class Rattler:
    """Runs py-rattler, the conda solver and installer, in a process of its own."""

    def __init__(self, store: Store, access: Access) -> None:
        self._store = store
        self._access = access
        self.repodata = store.root / "repodata"
        self.packages = store.root / "conda"  # unpacked, for environments to link to

    @cached_property
    def settings(self) -> CondaSettings:
        return read_conda_settings()

    def source(
        self, target: Target, own_channels: Sequence[str], cuda: str | None = None
    ) -> Source:
        """The channels and the system that an environment is solved for.

        A channel's name is fit for a lock: it holds no credentials.
        """
        # The oldest microarchitecture, so that a lock runs on every machine of its kind.
        cpu = "m1" if subdir_of(target) == "osx-arm64" else target.cpu
        virtual = {**_USUAL_SYSTEMS[target.platform], "__archspec": f"1={cpu}"}
        if target.glibc and target.platform == "linux":
            virtual["__glibc"] = target.glibc
        if cuda:
            virtual["__cuda"] = cuda
        names = self.settings.channels_for(own_channels)
        channels = {redact(name).rstrip("/"): self.settings.address(name) for name in names}
        return Source(channels, subdir_of(target), virtual, str(self.repodata))

    def source_of_pythons(self, target: Target) -> Source:
        channels = {DEFAULT_CHANNEL: self.settings.address(DEFAULT_CHANNEL)}
        virtual = _OLDEST_SYSTEMS[target.platform]
        return Source(channels, subdir_of(target), virtual, str(self.repodata))

    def source_of_lock(
        self, files: Sequence[CondaFile], target: Target, own_channels: Sequence[str]
    ) -> Source:
        """The channels that a lock names, even if neither the case nor the user still does."""
        source = self.source(target, own_channels)
        named = {file.channel: self.settings.address(file.channel) for file in files}
        return replace(source, channels=named | source.channels)

    def ask(self, query: Query, shape: type[T], doing: str) -> T:
        """Sends one query, and gives its answer.

        Any failure is the network's or the disk's: a conflict is an answer.
        """
        done = run_tool(
            [sys.executable, "-c", _START],
            given=msgspec.json.encode(query),
            env={**os.environ, **self._access.variables},
            cwd=self._store.session,
            timeout=1800,
        )
        if done.ok:
            return msgspec.json.decode(done.text, type=shape)
        # A traceback ends with rattler's own exception, whose text can take many lines.
        _, found, exception = done.errors.rpartition("\nrattler.")
        said = exception.partition(": ")[2] if found else done.errors[-200:]
        reason = f"cannot {doing}: {one_line(said, 300)}"
        raise Unbuildable(reason, transient=True, detail=done.errors)

    def clear_caches(self) -> None:
        remove_tree(self.repodata)
        remove_tree(self.packages)
