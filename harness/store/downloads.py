"""Weights and data, kept by their hashes: a case's `files`, and what its script downloads."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from harness.model.case.definition import Download
from harness.store.core import Store
from harness.system.files import read_inside
from harness.system.http import Http, Progress
from harness.system.once import Once

STORE_KINDS = ("files",)
_SHA256 = re.compile("[0-9a-f]{64}")  # a stored run may be a stranger's, and name anything


def _stamp_of(path: Path) -> bytes:
    facts = path.stat()
    return f"{facts.st_size} {facts.st_mtime_ns}".encode()


def _is_intact(folder: Path) -> bool:
    data = folder / "data"
    return data.exists() and read_inside(folder, "stamp") == _stamp_of(data)


class Downloads:
    """The files that cases ask for, kept by their hashes."""

    def __init__(self, store: Store, http: Http) -> None:
        self._store = store
        self._http = http
        self._fetched: Once[Path] = Once()

    def fetch(self, download: Download, progress: Progress) -> Path:
        def save(data: Path) -> None:
            self._http.download(download.url, data, download.sha256, progress)

        return self._get(download.sha256, save)

    def adopt(self, file: os.PathLike[str] | str, sha256: str) -> None:
        """Keeps a file of this harness's session, whose hash is known."""
        self._get(sha256, lambda data: os.link(file, data))

    def kept(self, sha256: str) -> Path | None:
        def give_up(_: Path) -> None:
            raise FileNotFoundError

        with suppress(FileNotFoundError):
            return self._get(sha256, give_up) if _SHA256.fullmatch(sha256) else None
        return None

    def _get(self, sha256: str, save: Callable[[Path], None]) -> Path:
        def build(folder: Path) -> None:
            data = folder / "data"
            save(data)
            data.chmod(0o444)
            (folder / "stamp").write_bytes(_stamp_of(data))

        def get() -> Path:
            return self._store.get("files", sha256, build, _is_intact) / "data"

        return self._fetched.get(sha256, get)
