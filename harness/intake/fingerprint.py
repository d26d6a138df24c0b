"""Which releases a traceback fits: a file, a line number and a line's text are read out of the remote wheels."""

from __future__ import annotations

import re
import zipfile
from collections.abc import Sequence

from packaging.version import Version

from harness.envs import tags
from harness.envs.index import File, Index
from harness.envs.store import Store
from harness.errors import Unbuildable
from harness.intake.frames import Frame
from harness.model.lock import Target, digest
from harness.system import stopping, web

MOST_RELEASES = 150
MOST_FILES = 4


def _squeezed(text: str) -> str:
    """Forums eat underscores and stars, and change quotes and spacing."""
    return re.sub(r"""[\s_*\\'"]""", "", text)


def _open(url: str) -> zipfile.ZipFile:
    import remotezip

    if path := web.local_path(url):
        return zipfile.ZipFile(path)
    archive: zipfile.ZipFile = remotezip.RemoteZip(
        url, session=web.session(), timeout=web.patience(), support_suffix_range=False
    )
    return archive


def _fits(url: str, frames: Sequence[Frame]) -> bool:
    with _open(url) as archive:
        members = {name.replace("__", ""): name for name in archive.namelist()}
        sources: dict[str, list[bytes]] = {}
        for frame in frames:
            if not (member := members.get((frame.installed or "").replace("__", ""))):
                return False
            if member not in sources:
                sources[member] = archive.read(member).splitlines()
            line = _squeezed(
                b"".join(sources[member][frame.number - 1 : frame.number]).decode(
                    "utf-8", "replace"
                )
            )
            if not line or not _squeezed(frame.text).startswith(line):
                return False
    return True


def releases_fitting(
    store: Store, index: Index, name: str, frames: Sequence[Frame], target: Target
) -> list[str]:
    """Raises Unbuildable if a wheel cannot be read, since the list would then be short without saying so."""
    import remotezip
    import requests

    paths = list(dict.fromkeys(frame.installed for frame in frames if frame.text))[:MOST_FILES]
    frames = [frame for frame in frames if frame.text and frame.installed in paths]
    wheels: dict[Version, File] = {}
    for file in sorted(
        index.files(name), key=lambda file: tags.is_for_system(file.filename, target)
    ):
        if file.filename.endswith(".whl") and not Version(file.version).is_prerelease:
            wheels[Version(file.version)] = file

    def fits(version: Version) -> bool:
        file = wheels[version]
        key = digest(
            file.filename,
            file.sha256,
            [(frame.installed, frame.number, frame.text) for frame in frames],
        )
        for _ in range(web.TRIES):
            stopping.check()
            if (known := store.recall("fits", key, bool)) is not None:
                return known
            try:
                store.remember(
                    "fits", key, found := _fits(index.with_credentials(file.url), frames)
                )
            except (
                remotezip.RemoteZipError,
                requests.RequestException,
                zipfile.BadZipFile,
                OSError,
            ):
                continue
            return found
        raise Unbuildable(f"{file.filename} cannot be read with range requests", transient=True)

    versions = sorted(wheels)[-MOST_RELEASES:] if frames else []
    with stopping.threads(8) as pool:
        return [
            str(version)
            for version, found in zip(versions, pool.map(fits, versions), strict=True)
            if found
        ]
