"""py-rattler as a program of its own, so that it can be ended and its memory is freed.

It reads one JSON request on stdin, and prints one JSON answer.
"""

from __future__ import annotations

import asyncio
import json
import os
import re
import sys
from pathlib import Path
from typing import Any

import rattler
from rattler.exceptions import SolverError

Json = dict[str, Any]
CHANNEL = os.environ.get("REPRO_CONDA_CHANNEL") or "conda-forge"
_MOST_BUILDS_TRIED = 12
_FINAL_RELEASE = re.compile(r"3\.\d+\.\d+")
# Builds such as 0_73_pypy, h1234_0_debug_cpython and, free-threaded, h1234_0_cp313t.
_OTHER_KIND = re.compile(r"pypy|graal|debug|cp\d+t")
# The oldest systems that conda-forge supports, so that one interpreter serves every machine.
_VIRTUAL_PACKAGES = {
    "win": {"__win": "0"},
    "osx": {"__unix": "0", "__osx": "11.0"},
    "linux": {"__unix": "0", "__linux": "0", "__glibc": "2.17"},
}


def _client() -> rattler.Client:
    """Unlike the one that rattler makes itself, this retries, signs in, and gives up on a stall."""
    return rattler.Client.default_client(timeout=600)


def _virtual_packages(subdir: str) -> list[rattler.GenericVirtualPackage]:
    system = subdir.partition("-")[0]
    return [
        rattler.GenericVirtualPackage(
            rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0")
        )
        for name, version in _VIRTUAL_PACKAGES[system].items()
    ]


async def _list_pythons(gateway: rattler.Gateway, subdir: str) -> list[rattler.RepoDataRecord]:
    """The plain CPython builds, newest first."""
    found = await gateway.query(
        [CHANNEL],
        [rattler.Subdir(subdir)],
        ["python"],
        recursive=False,
        channel_relations="disabled",  # a lock names the files of one channel
    )
    pythons = []
    for records in found:
        for record in records:
            is_final = _FINAL_RELEASE.fullmatch(str(record.version))
            if is_final and not _OTHER_KIND.search(str(record.build)):
                pythons.append(record)
    return sorted(pythons, key=lambda record: (record.version, record.build_number), reverse=True)


def _as_locked(record: rattler.RepoDataRecord) -> Json:
    return {
        "name": record.name.normalized,
        "version": str(record.version),
        "build": str(record.build),
        "subdir": str(record.subdir),
        "filename": record.file_name,
        "sha256": (record.sha256 or b"").hex(),
    }


async def _solve(request: Json) -> Json:
    """Every version that the channel has, and the files of the newest that fits the request."""
    subdir = request["subdir"]
    gateway = rattler.Gateway(cache_dir=Path(request["cache"]), client=_client())
    pythons = await _list_pythons(gateway, subdir)
    versions = list(dict.fromkeys(str(python.version) for python in pythons))
    wanted = request["version"] + "."  # with the dot, so that 3.1 does not take 3.10
    fitting = [python for python in pythons if f"{python.version}.".startswith(wanted)]
    for python in fitting[:_MOST_BUILDS_TRIED]:
        try:
            records = await rattler.solve(
                [CHANNEL],
                [f"python =={python.version} {python.build}"],
                gateway,
                [rattler.Subdir(subdir), "noarch"],
                virtual_packages=_virtual_packages(subdir),
                channel_relations="disabled",
            )
        except SolverError:
            continue
        files = sorted(map(_as_locked, records), key=lambda file: file["name"])
        return {"versions": versions, "files": files}
    return {"versions": versions, "files": []}


def _as_record(file: Json) -> rattler.RepoDataRecord:
    channel = rattler.Channel(CHANNEL).base_url.rstrip("/")
    build_number = 0  # a lock has none, and installing needs none
    package = rattler.PackageRecord(
        file["name"],
        file["version"],
        rattler.BuildString(file["build"]),
        build_number,
        file["subdir"],
        sha256=bytes.fromhex(file["sha256"]) or None,
    )
    url = f"{channel}/{file['subdir']}/{file['filename']}"
    return rattler.RepoDataRecord(package, file["filename"], url, channel)


async def _install(request: Json) -> Json:
    await rattler.install(
        [_as_record(file) for file in request["files"]],
        request["prefix"],
        Path(request["cache"]),
        platform=rattler.Subdir(request["subdir"]),
        show_progress=False,
        client=_client(),
    )
    return {}


def main() -> None:
    request = json.load(sys.stdin)
    step = {"solve": _solve, "install": _install}[request["step"]]
    print(json.dumps(asyncio.run(step(request))), flush=True)
    os._exit(0)  # rattler's threads can crash an orderly exit


if __name__ == "__main__":
    main()
