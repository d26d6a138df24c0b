"""A case's `files`: weights and data, fetched once and checked by hash."""

from __future__ import annotations

from pathlib import Path

from harness.envs.store import Store
from harness.model.case import Download
from harness.system import web
from harness.system.files import read_inside
from harness.system.once import Once


def _stamp(path: Path) -> str:
    facts = path.stat()
    return f"{facts.st_size} {facts.st_mtime_ns}"


class Downloads:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._fetched: Once[Path] = Once()

    def fetch(self, download: Download, progress: web.Progress) -> Path:
        def build(folder: Path) -> None:
            web.download(download.url, folder / "data", download.sha256, progress)
            (folder / "data").chmod(0o444)
            (folder / "stamp").write_text(_stamp(folder / "data"))

        def sound(folder: Path) -> bool:
            return (folder / "data").exists() and read_inside(folder, "stamp") == _stamp(
                folder / "data"
            ).encode()

        return self._fetched.get(
            download.sha256,
            lambda: self._store.get("files", download.sha256, build, sound) / "data",
        )
