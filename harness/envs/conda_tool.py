"""conda-forge through py-rattler. It runs as a program of its own, so that it can be ended and its memory is freed.

A lock names files of one channel, so no channel that it points to is followed.
Reads one JSON request on stdin and prints one JSON answer.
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

CHANNEL = os.environ.get("REPRO_CONDA_CHANNEL") or "conda-forge"


def _client() -> rattler.Client:
    """Unlike the one that rattler takes when it is given none, this one retries, signs in, and gives up on a stall."""
    return rattler.Client.default_client(timeout=600)


def _is_plain_cpython(record: rattler.RepoDataRecord) -> bool:
    plain = re.fullmatch(r"3\.\d+\.\d+", str(record.version))
    return bool(plain) and not re.search(r"pypy|graal|debug|cp\d+t", str(record.build))


def _virtual(subdir: str) -> list[rattler.GenericVirtualPackage]:
    """The oldest system that conda-forge supports, so that one interpreter serves every machine and image."""
    systems = {"win": {"__win": "0"}, "osx": {"__unix": "0", "__osx": "11.0"}}
    facts = systems.get(subdir[:3], {"__unix": "0", "__linux": "0", "__glibc": "2.17"})
    return [
        rattler.GenericVirtualPackage(
            rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0")
        )
        for name, version in facts.items()
    ]


async def _solve(request: dict[str, Any]) -> dict[str, Any]:
    subdir, wanted = rattler.Subdir(request["subdir"]), request["version"]
    gateway = rattler.Gateway(cache_dir=Path(request["cache"]), client=_client())
    found = await gateway.query(
        [CHANNEL], [subdir], ["python"], recursive=False, channel_relations="disabled"
    )
    pythons = [record for records in found for record in records if _is_plain_cpython(record)]
    pythons.sort(key=lambda record: (record.version, record.build_number), reverse=True)
    answer: dict[str, Any] = {
        "versions": list(dict.fromkeys(str(record.version) for record in pythons)),
        "files": [],
    }
    for python in [record for record in pythons if f"{record.version}.".startswith(f"{wanted}.")][
        :12
    ]:
        spec = f"python =={python.version} {python.build}"
        try:
            records = await rattler.solve(
                [CHANNEL],
                [spec],
                gateway,
                [subdir, "noarch"],
                virtual_packages=_virtual(request["subdir"]),
                channel_relations="disabled",
            )
        except SolverError:
            continue
        answer["files"] = [
            {
                "name": record.name.normalized,
                "version": str(record.version),
                "build": str(record.build),
                "subdir": str(record.subdir),
                "filename": record.file_name,
                "sha256": record.sha256.hex() if record.sha256 else "",
            }
            for record in sorted(records, key=lambda record: record.name.normalized)
        ]
        break
    return answer


async def _install(request: dict[str, Any]) -> dict[str, Any]:
    base = rattler.Channel(CHANNEL).base_url.rstrip("/")
    records = [
        rattler.RepoDataRecord(
            rattler.PackageRecord(
                file["name"],
                file["version"],
                rattler.BuildString(file["build"]),
                0,
                file["subdir"],
                sha256=bytes.fromhex(file["sha256"]) or None,
            ),
            file["filename"],
            f"{base}/{file['subdir']}/{file['filename']}",
            base,
        )
        for file in request["files"]
    ]
    platform = rattler.Subdir(request["subdir"])
    await rattler.install(
        records,
        request["prefix"],
        Path(request["cache"]),
        platform=platform,
        show_progress=False,
        client=_client(),
    )
    return {}


if __name__ == "__main__":
    asked = json.load(sys.stdin)
    print(
        json.dumps(asyncio.run(_install(asked) if "prefix" in asked else _solve(asked))), flush=True
    )
    os._exit(0)  # rattler's threads can crash an orderly exit
