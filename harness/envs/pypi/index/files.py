"""A package's files as an index lists them, and the releases that they make up."""

from __future__ import annotations

import re
from collections.abc import Iterable

from packaging.utils import canonicalize_name
from packaging.version import Version

from harness.envs.pypi.index import tags
from harness.model.case.package_spec import as_version
from harness.record import Record

# python-dateutil-2.8.2.tar.gz
_SOURCE_ARCHIVE = re.compile(r"(?P<stem>.+)\.(?:tar\.gz|tgz|zip|tar\.bz2|tar\.xz)")


class File(Record, frozen=True, array_like=True):
    """Neither `url` nor `index` holds credentials."""

    filename: str
    version: str
    url: str
    index: str  # `default`, or an address
    sha256: str | None = None
    day: str | None = None
    requires_python: str | None = None
    yanked: bool = False

    @property
    def is_wheel(self) -> bool:
        return tags.is_wheel(self.filename)


def version_in(filename: str, name: str) -> str | None:
    """The version in the name of one of this package's files."""
    if fields := tags.wheel_fields(filename):
        owner, text = fields[:2]
    elif archive := _SOURCE_ARCHIVE.fullmatch(filename):
        # Both the name and the version may hold dashes, so the name's length tells them apart.
        owner = archive["stem"][: len(name)]
        text = archive["stem"][len(name) + 1 :]
    else:
        return None
    if canonicalize_name(owner) == name and (version := as_version(text)):
        return str(version)
    return None


def by_version(files: Iterable[File]) -> dict[str, list[File]]:
    releases: dict[str, list[File]] = {}
    for file in files:
        releases.setdefault(file.version, []).append(file)
    return releases


def stable(files: Iterable[File], *, pre: bool = False) -> list[Version]:
    """The releases that are not yanked, oldest first. `pre` takes in pre-releases."""
    versions = set(map(Version, {file.version for file in files if not file.yanked}))
    return sorted(version for version in versions if pre or not version.is_prerelease)


def of_version(files: Iterable[File], version: str) -> list[File]:
    """The files that `==version` takes: that very version if it is there, else its local builds."""
    wanted = Version(version)
    exact = []
    local_builds = []
    for text, release in by_version(files).items():
        found = Version(text)
        if found == wanted:
            exact += release
        elif found.local and not wanted.local and Version(found.public) == wanted:
            local_builds += release
    return exact or local_builds


def first_upload(files: Iterable[File]) -> str | None:
    return min((file.day for file in files if file.day), default=None)


def uploaded_by(files: Iterable[File], day: str | None) -> list[File]:
    """The files that were there on a day. One with no upload time always was."""
    return [file for file in files if day is None or file.day is None or file.day <= day]
