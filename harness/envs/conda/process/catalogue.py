"""The records of some channels."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import rattler
from rattler import RepoDataRecord as Record

from harness.envs.conda.protocol import Build, Source
from harness.model.case.pythons import is_free_threaded, minor_number, number_of
from harness.model.results.lock import CondaFile

_FINAL_RELEASE = re.compile(r"3\.\d+\.\d+")
# Builds such as 0_73_pypy and h1234_0_debug_cpython.
_OTHER_IMPLEMENTATION = re.compile(r"pypy|graal|debug")
_FREE_THREADED_BUILD = re.compile(r"cp\d+t")


def client() -> rattler.Client:
    """Unlike the one that rattler makes itself, this retries, signs in, and gives up on a stall."""
    return rattler.Client.default_client(timeout=600)


def day_of(record: Record) -> str | None:
    time = record.indexed_timestamp or record.timestamp
    return time.date().isoformat() if time else None


def is_cpython(record: Record, *, free_threaded: bool) -> bool:
    """Whether a `python` record is a final release of this kind."""
    build = str(record.build)
    if not _FINAL_RELEASE.fullmatch(str(record.version)) or _OTHER_IMPLEMENTATION.search(build):
        return False
    return bool(_FREE_THREADED_BUILD.search(build)) == free_threaded


def _fits(record: Record, python: str) -> bool:
    """Whether a build is for this minor version, as far as its own requirements tell."""
    minor = minor_number(python)
    abi = f"cp3{minor}t" if is_free_threaded(python) else f"cp3{minor}"
    version = rattler.Version(f"3.{minor}.99" if python.count(".") == 1 else number_of(python))
    for text in record.depends:
        name, *terms = text.split()
        if name == "python_abi" and terms and not terms[-1].removesuffix("m").endswith(abi):
            return False
        if name == "python" and terms and not rattler.VersionSpec(terms[0]).matches(version):
            return False
    return True


class Catalogue:
    """The packages that some channels offer for one system."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.gateway = rattler.Gateway(cache_dir=Path(source.repodata), client=client())
        self.subdirs = [rattler.Subdir(source.subdir), rattler.Subdir("noarch")]
        self.virtual_packages = [
            rattler.GenericVirtualPackage(
                rattler.PackageName(name),
                rattler.Version(version),
                rattler.BuildString(build or "0"),
            )
            for name, value in source.virtual_packages.items()
            for version, _, build in [value.partition("=")]
        ]
        self._names = {
            rattler.Channel(address).base_url: name for name, address in source.channels.items()
        }

    async def records(self, names: Iterable[str], *, recursive: bool = False) -> list[Record]:
        """Each package comes from the first channel that has it, which is strict priority."""
        found = await self.gateway.query(
            list(self.source.channels.values()),
            self.subdirs,
            list(names),
            recursive=recursive,
            channel_relations="disabled",  # a lock names only channels that were asked for
        )
        priority = list(self._names)
        records = [record for some in found for record in some]
        records.sort(key=lambda record: priority.index(str(record.channel)))
        homes: dict[str, str | None] = {}
        return [
            record
            for record in records
            if homes.setdefault(record.name.normalized, record.channel) == record.channel
        ]

    async def builds(self, names: Sequence[str], python: str | None) -> list[Build]:
        records = await self.records(names)
        records.sort(key=lambda record: (record.version, record.build_number))
        return [
            Build(self.as_locked(record), day_of(record), not python or _fits(record, python))
            for record in records
        ]

    def as_locked(self, record: Record) -> CondaFile:
        return CondaFile(
            name=record.name.normalized,
            version=str(record.version),
            build=str(record.build),
            subdir=str(record.subdir),
            filename=record.file_name,
            sha256=(record.sha256 or b"").hex(),
            channel=self._names[str(record.channel)],
        )

    def all_locked(self, records: Iterable[Record]) -> tuple[CondaFile, ...]:
        return tuple(sorted(map(self.as_locked, records), key=lambda file: file.name))
