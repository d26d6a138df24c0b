"""Noting whether the script used its GPU."""

import os
import sys

from _repro_probe import journal


def has_gpu_context():
    """Asks the driver whether this process has a context on its GPU."""
    import ctypes

    library = "nvcuda.dll" if os.name == "nt" else "libcuda.so.1"
    try:
        driver = ctypes.CDLL(library)
        flags = ctypes.c_uint()
        active = ctypes.c_int()
        failure = driver.cuDevicePrimaryCtxGetState(0, ctypes.byref(flags), ctypes.byref(active))
    except (OSError, AttributeError):
        return False
    return not failure and bool(active.value)


def cuda_version_of(framework, attribute):
    """The CUDA that a framework was built for, if the script has imported it."""
    version = getattr(sys.modules.get(framework), "version", None)
    return getattr(version, attribute, None)


def note_use():
    if not journal.in_child() and has_gpu_context():
        runtime = cuda_version_of("torch", "cuda") or cuda_version_of("paddle", "cuda_version")
        journal.add("gpu", str(runtime or ""))
