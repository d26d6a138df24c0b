"""Runs repro.py with one extension module of SciPy's in place of scikit-learn.

With RENAME=yes, the copy that is loaded looks for pybind11's shared state under another name.
"""

import importlib.util
import os
import runpy
from pathlib import Path

import paddle  # noqa: F401
import scipy

(original,) = Path(scipy.__file__).parent.glob("spatial/_distance_pybind*.pyd")
binary = original.read_bytes()
if os.environ.get("RENAME") == "yes":
    binary = binary.replace(b"__pybind11_internals_v", b"__pybind11_internals_w")
copy = Path.cwd() / original.name
copy.write_bytes(binary)
importlib.util.module_from_spec(importlib.util.spec_from_file_location("_distance_pybind", str(copy)))

os.environ["IMPORT_SKLEARN"] = "no"
runpy.run_path("repro.py")
