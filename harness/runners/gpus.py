"""This machine's NVIDIA GPUs, each lent to one attempt at a time."""

from __future__ import annotations

import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from harness.model.result import Gpu
from harness.store.locking import try_to_acquire
from harness.system import cancellation
from harness.system.tools import run_tool

# | NVIDIA-SMI 525.1   Driver Version: 525.1   CUDA Version: 12.0 |
_NEWEST_CUDA = re.compile(r"CUDA (?:UMD )?Version\s*:\s*(?P<version>\d+\.\d+)")
# Device Minor:    0
_DEVICE_MINOR = re.compile(r"Device Minor:\s*(?P<number>\d+)")
_FIELDS = "uuid,name,driver_version"
_SHARED_DEVICES = ("nvidiactl", "nvidia-uvm", "nvidia-uvm-tools", "nvidia-caps", "dxg")


def _device_number(uuid: str, place: int) -> int:
    """The N of /dev/nvidiaN, which need not be the GPU's place in nvidia-smi's list."""
    for path in Path("/proc/driver/nvidia/gpus").glob("*/information"):
        text = path.read_text()
        if uuid in text and (minor := _DEVICE_MINOR.search(text)):
            return int(minor["number"])
    return place


def _query(smi: str) -> list[str]:
    """One line of comma-separated values for each GPU."""
    for fields in (f"{_FIELDS},compute_cap", _FIELDS):  # an old driver refuses `compute_cap`
        listed = run_tool([smi, f"--query-gpu={fields}", "--format=csv,noheader"], timeout=60)
        if listed.ok:
            return [line for line in listed.text.splitlines() if line.count(",") >= 2]
    return []


def find_gpus() -> list[Gpu]:
    smi = shutil.which("nvidia-smi")
    if not smi:
        return []
    newest_cuda = _NEWEST_CUDA.search(run_tool([smi], timeout=60).text)
    if not newest_cuda:
        return []
    gpus = []
    for place, line in enumerate(_query(smi)):
        uuid, name, driver, *rest = map(str.strip, line.split(","))
        is_capability_known = rest and rest[0][:1].isdigit()  # it can be "[N/A]"
        gpu = Gpu(
            name=name,
            uuid=uuid,
            driver=driver,
            max_cuda=newest_cuda["version"],
            capability=rest[0] if is_capability_known else None,
            number=_device_number(uuid, place),
        )
        gpus.append(gpu)
    return gpus


def devices_of(gpu: Gpu | None) -> list[Path]:
    """The files under /dev that a script needs to use this GPU."""
    if gpu is None:
        return []
    paths = [Path("/dev", name) for name in (*_SHARED_DEVICES, f"nvidia{gpu.number}")]
    return list(filter(Path.exists, paths))


@contextmanager
def borrow(gpus: Sequence[Gpu], locks: Path) -> Iterator[Gpu]:
    """Waits for a GPU that no harness of this store is using."""
    while True:
        for gpu in gpus:
            lock = FileLock(locks / re.sub(r"\W", "-", gpu.uuid))
            if try_to_acquire(lock):
                try:
                    yield gpu
                finally:
                    lock.release()
                return
        cancellation.sleep(0.1)
