"""This machine's NVIDIA GPUs, each lent to one attempt at a time."""

from __future__ import annotations

import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from harness.model.result import Gpu
from harness.system import stopping
from harness.system.tools import run_tool


def _device_number(uuid: str, place: int) -> int:
    """The N of /dev/nvidiaN, which need not be the GPU's place in nvidia-smi's list."""
    for path in Path("/proc/driver/nvidia/gpus").glob("*/information"):
        if uuid in (text := path.read_text()) and (
            minor := re.search(r"Device Minor:\s*(\d+)", text)
        ):
            return int(minor[1])
    return place


def find_gpus() -> list[Gpu]:
    if not (smi := shutil.which("nvidia-smi")):
        return []
    ceiling = re.search(r"CUDA (?:UMD )?Version\s*:\s*(\d+\.\d+)", run_tool([smi], timeout=60).text)
    for fields in (
        "uuid,name,driver_version,compute_cap",
        "uuid,name,driver_version",
    ):  # old drivers lack the last
        listed = run_tool([smi, f"--query-gpu={fields}", "--format=csv,noheader"], timeout=60)
        if listed.ok and ceiling:
            rows = [
                [*map(str.strip, line.split(",")), ""]
                for line in listed.text.splitlines()
                if line.count(",") > 1
            ]
            return [
                Gpu(
                    row[1],
                    row[0],
                    row[2],
                    ceiling[1],
                    row[3] if row[3][:1].isdigit() else None,
                    _device_number(row[0], n),
                )
                for n, row in enumerate(rows)
            ]
    return []


@contextmanager
def borrow(gpus: Sequence[Gpu], locks: Path) -> Iterator[Gpu]:
    """Waits for a GPU that no harness of this store is using."""
    while True:
        for gpu in gpus:
            lock = FileLock(locks / re.sub(r"\W", "-", gpu.uuid))
            try:
                lock.acquire(blocking=False)
            except Timeout:
                continue
            try:
                yield gpu
                return
            finally:
                lock.release()
        stopping.sleep(0.1)
