"""Starts the probe, which watches a Python process from inside.

It is reached through PYTHONPATH, and takes itself off that path again. The probe keeps to Python
3.6, and imports only built-in modules, since the order of imports may be the very bug.
"""

import _thread
import os
import sys


def drop_own_folder():
    here = os.path.normcase(os.path.dirname(os.path.abspath(__file__)))
    sys.path[:] = [entry for entry in sys.path if os.path.normcase(entry) != here]


def leave_the_path():
    drop_own_folder()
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


if not getattr(_thread, "_is_main_interpreter", lambda: True)():
    drop_own_folder()  # the main interpreter's probe watches the process
    run_the_hidden_sitecustomize()
elif "REPRO_PROBE" in os.environ:
    from _repro_probe.start import start

    leave_the_path()
    start()
    run_the_hidden_sitecustomize()
