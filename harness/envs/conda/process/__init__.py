"""py-rattler as a program of its own, so that it can be ended and its memory is freed.

It reads one query on stdin, and prints one answer, both as JSON.
"""

from __future__ import annotations

import asyncio
import os
import sys

import msgspec

from harness.envs.conda.process.catalogue import Catalogue
from harness.envs.conda.process.installer import install
from harness.envs.conda.process.solver import find_python, solve
from harness.envs.conda.protocol import FindPython, Install, ListBuilds, Query, Solve


async def _answer(query: Query) -> object:
    match query:
        case FindPython():
            return await find_python(query)
        case ListBuilds():
            return await Catalogue(query.source).builds(query.names, query.python)
        case Solve():
            return await solve(query)
        case Install():
            await install(query)
            return None


def main() -> None:
    query = msgspec.json.decode(sys.stdin.buffer.read(), type=Query)
    sys.stdout.buffer.write(msgspec.json.encode(asyncio.run(_answer(query))))
    sys.stdout.flush()
    os._exit(0)  # rattler's threads can crash an orderly exit
