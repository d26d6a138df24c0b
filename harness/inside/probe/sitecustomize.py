"""Starts the probe, which watches a Python process from inside.

It is reached through PYTHONPATH, and takes itself off that path again. The probe keeps to Python
3.6, and imports only built-in modules, since the order of imports may be the very bug.
"""

import os
import sys


def leave_the_path():
    here = os.path.normcase(os.path.dirname(os.path.abspath(__file__)))
    sys.path[:] = [entry for entry in sys.path if os.path.normcase(entry) != here]
    rest = os.environ.pop("PYTHONPATH", "").partition(os.pathsep)[2]
    if rest:
        os.environ["PYTHONPATH"] = rest
    for name in list(sys.modules):
        if name.startswith("_repro_probe"):
            del sys.modules[name]


def run_the_hidden_sitecustomize():
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError:
        pass
    finally:
        sys.modules.setdefault(__name__, this)  # the import that is under way must find one


if "REPRO_PROBE" in os.environ:
    from _repro_probe.start import start

    leave_the_path()
    start()
    run_the_hidden_sitecustomize()
