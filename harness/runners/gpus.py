"""This machine's NVIDIA GPUs, each lent to one attempt at a time."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from harness.model.results.run import Gpu
from harness.store.locks import try_to_acquire
from harness.system import cancellation
from harness.system.tools import run_tool

# | NVIDIA-SMI 525.1   Driver Version: 525.1   CUDA Version: 12.0 |
_NEWEST_CUDA = re.compile(r"CUDA (?:UMD )?Version\s*:\s*(?P<version>\d+\.\d+)")
# Device Minor:    0
_DEVICE_MINOR = re.compile(r"Device Minor:\s*(?P<number>\d+)")
# libcudnn.so.8
_TOOLKIT_LIBRARY = re.compile(r"lib(?:cuda|cudart|cudnn|cublas|cupti|nccl|nvinfer)\.so")
_FIELDS = "uuid,name,driver_version"
_UNIFIED_MEMORY = Path("/dev/nvidia-uvm")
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


def toolkit_folders() -> tuple[Path, ...]:
    """The folders of the caller's LD_LIBRARY_PATH that hold a CUDA toolkit's libraries or cuDNN."""
    entries = os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep)
    # An empty or relative entry stands for the current folder, which is the user's own.
    # Links are followed, since a sandbox cannot mount on one such as /usr/local/cuda.
    folders = [Path(entry).resolve() for entry in entries if os.path.isabs(entry)]
    return tuple(filter(_holds_toolkit, dict.fromkeys(folders)))


def _holds_toolkit(folder: Path) -> bool:
    return any(_TOOLKIT_LIBRARY.match(path.name) for path in folder.glob("lib*.so*"))


def _create_devices() -> None:
    """Makes /dev/nvidia-uvm, which a freshly booted host lacks.

    CUDA would start this setuid helper itself, but in the sandbox the helper gains no rights.
    Its options are in option-table.h of https://github.com/NVIDIA/nvidia-modprobe.
    """
    helper = shutil.which("nvidia-modprobe")
    if helper and not _UNIFIED_MEMORY.exists():
        run_tool([helper, "--unified-memory", "--create-nvidia-device-file=0"], timeout=60)


@contextmanager
def borrow(gpus: Sequence[Gpu], locks: Path) -> Iterator[Gpu]:
    """Waits for a GPU that no harness of this store is using."""
    _create_devices()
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
