"""A case's `files`: weights and data, fetched once and checked by hash."""

from __future__ import annotations

from pathlib import Path

from harness.model.case.definition import Download
from harness.store.core import Store
from harness.system.files import read_inside
from harness.system.http import Http, Progress
from harness.system.once import Once

STORE_KINDS = ("files",)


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
        def build(folder: Path) -> None:
            data = folder / "data"
            self._http.download(download.url, data, download.sha256, progress)
            data.chmod(0o444)
            (folder / "stamp").write_bytes(_stamp_of(data))

        def get() -> Path:
            return self._store.get("files", download.sha256, build, _is_intact) / "data"

        return self._fetched.get(download.sha256, get)
