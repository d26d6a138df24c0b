"""Running uv with the user's indexes and nothing else of their settings, and reading its failures."""

from __future__ import annotations

import os
import platform
import re
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import tomli

from harness.envs.index import File, Index
from harness.envs.store import Store
from harness.envs.uv_config import Config, Words, write_config
from harness.errors import Conflict, Unbuildable, WrongHash
from harness.model.text import one_line
from harness.system.settings import Access, is_on
from harness.system.tools import Output, run_tool

_KEPT = re.compile(r"UV_(HTTP_.*|CONCURRENT_.*|CREDENTIALS_DIR|OFFLINE|LINK_MODE)")
_DROPPED = ("UV_", "PYTHON", "VIRTUAL_ENV", "CONDA_", "FORCE_COLOR", "RUST_LOG")
_PASSING = re.compile(
    r"Request failed|error sending request|Failed to (fetch|download|extract|write|read|create|copy|persist|acquire)"
    r"|HTTP status|timed out|[Hh]ash mismatch|os error (5|13|24|28|30|122)\b|\b40[13] (Unauthorized|Forbidden)"
    r"|network (was|is) disabled|[Nn]etwork connectivity|error decoding response"
    r"|end of central directory|Failed to parse environment"
)
_SOLVER_LOG = {"RUST_LOG": "uv_resolver::resolver=debug,uv_client::registry_client=debug"}


@cache
def _program() -> str:
    import uv

    return os.fsdecode(uv.find_uv_bin())


def failure(output: Output) -> Unbuildable:
    """uv's complaint as one line."""
    text = output.errors[max(0, output.errors.find("error:")) :]
    cause = re.split(r"\n\s*hint:", text.rpartition("cause:")[2])[0].removeprefix("error:")
    if output.code is None or output.code < 0 or _PASSING.search(output.errors):
        head = text.partition("\n")[0].removeprefix("error:") if "cause:" in text else ""
        reason = one_line(f"{head}: {cause}" if head else cause, 300)
        if "hash mismatch" in output.errors.lower():
            return WrongHash(reason, detail=output.errors)
        return Unbuildable(reason, transient=True, detail=output.errors)
    kind = Conflict if "No solution found" in text else Unbuildable
    return kind(one_line(cause, 400), detail=output.errors)


@dataclass(frozen=True)
class Solution:
    """`lacking` names the packages of which uv found no fitting release on its way, so that it had to go back."""

    packages: list[dict[str, Any]]
    lacking: list[str]

    @property
    def names(self) -> set[str]:
        return {package["name"] for package in self.packages}


class Uv:
    def __init__(self, store: Store, index: Index, access: Access) -> None:
        self._store = store
        self._index = index
        self._access = access
        self._refreshed: dict[tuple[str, ...], set[str]] = {}
        self._firsts: dict[object, threading.Lock] = {}
        self._env = {
            k: v for k, v in os.environ.items() if _KEPT.fullmatch(k) or not k.startswith(_DROPPED)
        }
        self._env |= {
            **access.variables,
            "UV_CACHE_DIR": str(store.root / "uv"),
            "UV_PYTHON_DOWNLOADS": "never",
        }
        self._env |= {"UV_NO_WRAP": "1", "NO_COLOR": "1", "UV_NO_PROGRESS": "1"}
        if release := platform.mac_ver()[0]:
            self._env.setdefault("MACOSX_DEPLOYMENT_TARGET", ".".join(release.split(".")[:2]))

    def run(
        self, *words: str | Path, cwd: Path | None = None, env: Mapping[str, str] | None = None
    ) -> Output:
        config = [] if "--config-file" in words else ["--no-config"]
        return run_tool(
            [_program(), *config, *words],
            env=self._env | dict(env or {}),
            cwd=cwd or self._store.session,
        )

    def make_venv(self, python: Path, folder: Path) -> None:
        if not (done := self.run("venv", "-q", "-p", python, folder)).ok:
            raise failure(done)

    def configure(
        self, folder: Path, indexes: Sequence[str], offered: Sequence[File] = (), **more: object
    ) -> Config:
        return write_config(folder, self._index, self._access, indexes, offered, more)

    def _compile(self, words: Words, config: Config) -> Solution:
        words = ("pip", "compile", "--format", "pylock.toml", "--no-header", *words)
        done = self.run(*words, cwd=config.folder, env=_SOLVER_LOG)
        # uv takes a refusal to answer for an absence, and quietly goes back to a release that needs less.
        if refusal := re.search(r"status code failure: (.+)", done.errors):
            raise Unbuildable(
                f"the index answers {refusal[1]}. Check its address and credentials.",
                transient=True,
            )
        if not done.ok:
            raise failure(
                replace(done, errors=re.sub(r"(?m)^(?:DEBUG|WARN) .*\n", "", done.errors))
            )
        lacking = set(
            re.findall(r"No compatible version found for: ([a-z0-9][a-z0-9-]*)", done.errors)
        )
        return Solution(tomli.loads(done.text).get("packages", []), sorted(lacking))

    def compile(
        self, words: Words, config: Config, wanted: Sequence[str], *, is_past: bool
    ) -> Solution:
        """`uv pip compile`. Kept pages are good enough for a day that `is_past`, if they lack nothing."""
        if is_on(
            self._env.get("UV_OFFLINE")
        ):  # uv would choose among what its cache happens to hold
            raise Unbuildable(
                "UV_OFFLINE is set, and this cell has no lock yet. Unset it.", transient=True
            )
        refreshed = self._refreshed.setdefault(
            config.indexes, set()
        )  # the pages that this harness has fetched

        def answer() -> Solution:
            is_current = refreshed.issuperset(wanted)
            try:
                if is_past or is_current:
                    found = self._compile((*words, *config.kept), config)
                    if refreshed.issuperset(found.lacking) and (
                        is_past or found.names <= refreshed
                    ):
                        return found
            except Conflict as error:
                if (
                    is_past
                    and is_current
                    and not re.search(r"no versions of|not found in", error.detail)
                ):
                    raise
            except WrongHash:
                pass
            try:
                found = self._compile((*words, *config.fresh), config)
            except Conflict:
                refreshed.update(wanted)
                raise
            refreshed.update(found.names, found.lacking)
            return found

        # Requests for the same packages wait for the first, whose pages they can then use.
        key, own = (config.indexes, *sorted(wanted)), threading.Lock()
        with own:
            if (first := self._firsts.setdefault(key, own)) is own:
                return answer()
        with first:
            pass
        return answer()

    def install(self, words: Words, config: Config) -> None:
        """`uv pip install` of a lock: from the cache alone if it can, and afresh if what the cache keeps is old."""
        if self.run("pip", "install", *words, *config.kept, "--offline").ok:
            return
        done = self.run("pip", "install", *words, *config.kept)
        if not done.ok and re.search(r"No solution found|[Hh]ash mismatch", done.errors):
            done = self.run("pip", "install", *words, *config.fresh)
        if not done.ok:
            raise failure(done)

    def forget(self, names: Sequence[str]) -> None:
        """Drops packages from uv's cache. Environments keep their own links to the files."""
        if names:
            for words in (
                ("clean", *names),
                ("prune",),
            ):  # cleaning by name can leave unpacked wheels behind
                self.run("cache", *words, env={"UV_LOCK_TIMEOUT": "20"})
