"""Timing a script without its imports, for a case about a slowdown."""

import _frozen_importlib
import atexit
import sys
from time import perf_counter

from _repro_probe import journal, test_runners
from _repro_probe.callers import LIBRARY_FOLDERS, is_called_by_library
from _repro_probe.imports import replace

IMPORT_MACHINERY = ("importlib", "_frozen_importlib", "_frozen_importlib_external")


class Stopwatch:
    def __init__(self):
        self.reset()

    def reset(self):
        self.started = perf_counter()
        self.importing = 0.0

    def record(self):
        if not journal.in_child():
            journal.add("timed", repr(perf_counter() - self.started - self.importing))


def is_the_cases_own(module):
    path = getattr(module, "__file__", None)
    return isinstance(path, str) and not path.startswith(LIBRARY_FOLDERS)


def watch():
    """What a library imports as it works is part of that work, and so are the case's modules."""
    stopwatch = Stopwatch()
    # Python calls this only for a module that is not loaded yet, so a repeated import is as fast.
    find_and_load = _frozen_importlib._find_and_load

    def timed_find_and_load(name, *arguments, **keywords):
        if is_called_by_library(IMPORT_MACHINERY):
            return find_and_load(name, *arguments, **keywords)
        before = stopwatch.importing
        started = perf_counter()
        try:
            return find_and_load(name, *arguments, **keywords)
        finally:
            if not is_the_cases_own(sys.modules.get(name)):
                # Not `+=`: the import of `a.b` holds that of `a`, which must not count twice.
                stopwatch.importing = before + perf_counter() - started

    replace(_frozen_importlib, "_find_and_load", timed_find_and_load)
    test_runners.at_session_start.append(stopwatch.reset)
    atexit.register(stopwatch.record)
