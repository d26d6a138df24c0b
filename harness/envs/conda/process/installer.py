"""Linking a lock's conda packages into a folder. None of their code runs."""

from __future__ import annotations

from pathlib import Path

import rattler

from harness.envs.conda.process.catalogue import client
from harness.envs.conda.protocol import Install
from harness.model.case.pythons import minor_number, minor_of
from harness.model.results.lock import CondaFile


def _site_packages(file: CondaFile) -> str | None:
    """Where noarch packages go, if this Python's record would say so (CEP 17, CFEP-27)."""
    if file.name == "python" and file.subdir.startswith("win") and minor_number(file.version) >= 15:
        return "lib/python/site-packages"
    if file.name == "python" and file.build.endswith("t") and not file.subdir.startswith("win"):
        return f"lib/python{minor_of(file.version)}t/site-packages"
    return None


def _as_record(file: CondaFile, address: str) -> rattler.RepoDataRecord:
    channel = rattler.Channel(address).base_url.rstrip("/")
    build_number = 0  # a lock has none, and installing needs none
    package = rattler.PackageRecord(
        file.name,
        file.version,
        rattler.BuildString(file.build),
        build_number,
        file.subdir,
        sha256=bytes.fromhex(file.sha256) or None,
        python_site_packages_path=_site_packages(file),
    )
    url = f"{channel}/{file.subdir}/{file.filename}"
    return rattler.RepoDataRecord(package, file.filename, url, channel)


async def install(query: Install) -> None:
    addresses = query.source.channels
    await rattler.install(
        [_as_record(file, addresses[file.channel]) for file in query.files],
        query.prefix,
        Path(query.cache),
        platform=rattler.Subdir(query.source.subdir),
        execute_link_scripts=False,
        show_progress=False,
        client=client(),
        alternative_target_prefix=query.prefix_as_seen,
    )
