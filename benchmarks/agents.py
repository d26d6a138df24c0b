"""What one try adds to its script, on the command line and through the MCP server."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from benchmarks.timing import REPRO, Figure, Project, medians

SCRIPT = "import numpy\nassert numpy.arange(3).sum() == 3\n"
AXES = {"numpy": "1.26.4", "python": "3.11"}
TARGETS = {"`repro try`": 0.5, "`try_script` over MCP": 0.15}  # in seconds


def measure(folder: Path, rounds: int) -> Iterator[Figure]:
    project = Project(folder)
    project.write("bug.py", SCRIPT)
    command = [REPRO, "try", "bug.py", *(f"{key}={value}" for key, value in AXES.items())]
    project.run(command)  # builds the environment
    python = next(project.store.glob("envs/*/bin/python"))
    server = StdioServerParameters(command=REPRO, args=["mcp"], cwd=folder, env=project.env)

    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(server)) as client,
    ):

        def over_mcp() -> float:
            began = time.perf_counter()
            done = portal.call(client.call_tool, "try_script", {"script": SCRIPT, "axes": AXES})
            assert done.structured_content["verdict"] == "pass"
            return time.perf_counter() - began

        contestants: dict[str, Callable[[], float]] = {
            "bare": partial(project.seconds, [python, "-B", "bug.py"]),
            "`repro try`": partial(project.seconds, command),
            "`try_script` over MCP": over_mcp,
        }
        took = medians(contestants, rounds * 4 + 1)  # short times are noisy, and cheap to repeat

    for name, target in TARGETS.items():
        extra = took[name] - took["bare"]
        yield Figure(
            situation=f"a warm {name}",
            measured=f"{extra:.2f} s over the bare script's {took['bare']:.2f} s",
            target=f"{target} s",
            met=extra <= target,
        )
