"""Which releases a traceback fits.

A frame gives a file, a line number and that line's text. Each is looked up in the release's wheel,
of which range requests fetch only the files that are needed.
"""

from __future__ import annotations

import re
import zipfile
from collections.abc import Sequence

from packaging.version import Version

from harness.envs.pypi.index import tags
from harness.envs.pypi.index.client import Index
from harness.envs.pypi.index.files import File, uploaded_by
from harness.errors import Unbuildable
from harness.intake.extract.frames import Frame
from harness.model.case.days import add_days
from harness.model.results.lock import Target, digest
from harness.store.core import Store
from harness.system import cancellation
from harness.system.http import Http, local_path, timeout_seconds

MOST_RELEASES = 150
MOST_FILES = 4

_THREADS = 8
_DAYS_UNTIL_RELEASED = 365  # for a traceback from a development version
# Forums eat underscores and stars, and change quotes and spacing.
_UNRELIABLE_CHARACTERS = re.compile(r"""[\s_*\\'"]""")


def _comparable_line(text: str) -> str:
    return _UNRELIABLE_CHARACTERS.sub("", text)


def _comparable_path(path: str) -> str:
    """Markdown turns `__init__.py` into a bold `init.py`."""
    return path.replace("__", "")


def _frames_to_check(frames: Sequence[Frame]) -> list[Frame]:
    """The frames that show their source line, in the first few files that have any."""
    with_text = [frame for frame in frames if frame.text]
    paths = list(dict.fromkeys(frame.installed for frame in with_text))  # each once, in order
    return [frame for frame in with_text if frame.installed in paths[:MOST_FILES]]


def _shows_line(frame: Frame, source_lines: Sequence[bytes]) -> bool:
    if not 1 <= frame.number <= len(source_lines):
        return False
    line = source_lines[frame.number - 1].decode("utf-8", "replace")
    expected = _comparable_line(line)
    return bool(expected) and _comparable_line(frame.text).startswith(expected)


def _has_frames(wheel: zipfile.ZipFile, frames: Sequence[Frame]) -> bool:
    members = {_comparable_path(name): name for name in wheel.namelist()}
    sources: dict[str, list[bytes]] = {}
    for frame in frames:
        member = members.get(_comparable_path(frame.installed or ""))
        if not member:
            return False
        if member not in sources:
            sources[member] = wheel.read(member).splitlines()
        if not _shows_line(frame, sources[member]):
            return False
    return True


class Fingerprinter:
    """Compares a traceback with the wheels of an index. The store remembers each answer."""

    def __init__(self, store: Store, http: Http, index: Index) -> None:
        self._store = store
        self._http = http
        self._index = index

    def releases_fitting(
        self,
        name: str,
        frames: Sequence[Frame],
        target: Target,
        *,
        stated: Version | None = None,
        day: str | None = None,
    ) -> list[str]:
        """The versions of a package that have these frames, oldest first.

        If the `stated` one has, no other is read. Nor is any that came out long after `day`.

        Raises Unbuildable if a wheel cannot be read: the list would be short without saying so.
        """
        wheels = self._wheel_of_each_release(name, target)
        frames = _frames_to_check(frames)
        if not frames:
            return []
        if stated in wheels and self._fits(wheels[stated], frames):
            return [str(stated)]
        until = day and add_days(day, _DAYS_UNTIL_RELEASED)
        in_time = [version for version, wheel in wheels.items() if uploaded_by([wheel], until)]
        versions = sorted(in_time)[-MOST_RELEASES:]

        def fits(version: Version) -> bool:
            return self._fits(wheels[version], frames)

        with cancellation.child().threads(_THREADS) as pool:
            answers = zip(versions, pool.map(fits, versions), strict=True)
            return [str(version) for version, does_fit in answers if does_fit]

    def _wheel_of_each_release(self, name: str, target: Target) -> dict[Version, File]:
        """One for the target's system, if the release has any. Pre-releases are left out."""
        any_wheel = {}
        for_system = {}
        for file in self._index.files(name):
            version = Version(file.version)
            if not file.is_wheel or version.is_prerelease:
                continue
            any_wheel[version] = file
            if tags.is_for_system(file.filename, target):
                for_system[version] = file
        return any_wheel | for_system

    def _fits(self, wheel: File, frames: Sequence[Frame]) -> bool:
        cancellation.check()
        places = [(frame.installed, frame.number, frame.text) for frame in frames]
        key = digest(wheel.filename, wheel.sha256, places)
        fits = self._store.recall("fits", key, bool)
        if fits is None:
            fits = self._read_and_compare(wheel, frames)
            self._store.remember("fits", key, fits)
        return fits

    def _read_and_compare(self, wheel: File, frames: Sequence[Frame]) -> bool:
        # These load requests, which is slow, and which an offline import does without.
        from remotezip import RemoteZipError
        from urllib3.exceptions import MaxRetryError

        from harness.system.http_session import retry_transfer

        url = self._index.with_credentials(wheel.url)

        def compare() -> bool:
            with self._open(url) as archive:
                return _has_frames(archive, frames)

        try:
            return retry_transfer(compare)
        except (RemoteZipError, MaxRetryError, zipfile.BadZipFile, OSError):
            reason = f"{wheel.filename} cannot be read with range requests"
            raise Unbuildable(reason, transient=True) from None

    def _open(self, url: str) -> zipfile.ZipFile:
        from remotezip import RemoteZip

        if path := local_path(url):
            return zipfile.ZipFile(path)
        archive: zipfile.ZipFile = RemoteZip(
            url,
            session=self._http.session(),
            timeout=timeout_seconds(),
            support_suffix_range=False,
        )
        return archive
