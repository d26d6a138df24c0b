"""py-rattler as a program of its own, so that it can be ended and its memory is freed.

It reads one question on stdin, and prints one answer, both as JSON.
"""

from __future__ import annotations

import asyncio
import os
import sys

import msgspec

from harness.envs.conda.process.catalogue import Catalogue
from harness.envs.conda.process.installing import install
from harness.envs.conda.process.solving import find_python, solve
from harness.envs.conda.questions import FindPython, Install, ListBuilds, Question, Solve


async def _answer(question: Question) -> object:
    match question:
        case FindPython():
            return await find_python(question)
        case ListBuilds():
            return await Catalogue(question.source).builds(question.names, question.python)
        case Solve():
            return await solve(question)
        case Install():
            await install(question)
            return None


def main() -> None:
    question = msgspec.json.decode(sys.stdin.buffer.read(), type=Question)
    sys.stdout.buffer.write(msgspec.json.encode(asyncio.run(_answer(question))))
    sys.stdout.flush()
    os._exit(0)  # rattler's threads can crash an orderly exit
