"""Setting the probe up, at the start of each Python process of an attempt."""

import atexit
import faulthandler
import os
import sys

from _repro_probe import children, imports, journal, streams, test_runners, unhandled
from _repro_probe.journal import IS_CHILD, IS_HELPER, ORDERS, PID

if ORDERS["offline"] or ORDERS["proxy"]:
    from _repro_probe import network  # noqa: F401  (it registers its patch)
if ORDERS["figures"]:
    from _repro_probe import figures  # noqa: F401
if ORDERS["warnings"]:
    from _repro_probe import warning_filter
if ORDERS["stopwatch"]:
    from _repro_probe import stopwatch
if ORDERS["gpu"]:
    from _repro_probe import gpu
IS_FREE_THREADED = not getattr(sys, "_is_gil_enabled", lambda: True)()
if IS_FREE_THREADED:
    from _repro_probe import gil


def dump_stacks_on_crash_or_hang():
    """Into a file of this process's own, so that the dumps of several do not mix."""
    path = "%s/stack-%d" % (journal.FOLDER, PID)
    file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o644)
    faulthandler.enable(file)
    test_runners.at_session_start.append(lambda: faulthandler.enable(file))  # pytest redirects it
    if hasattr(faulthandler, "register"):
        import _signal

        faulthandler.register(_signal.SIGURG, file)
    elif not IS_CHILD:  # Windows has no signal with which to ask
        faulthandler.dump_traceback_later(ORDERS["deadline"], file=file)


def break_on_abort():
    """Windows' `abort` just exits. A breakpoint makes it a fault, whose stack Wine unwinds."""
    import _signal
    import ctypes

    ctypes.CDLL("ucrtbase").signal(_signal.SIGABRT, ctypes.WinDLL("kernel32").DebugBreak)


def start():
    streams.set_up()
    journal.add("started", str(PID), getattr(sys.stdout, "encoding", ""))
    if not IS_HELPER:
        dump_stacks_on_crash_or_hang()
    if ORDERS["debugger"] and os.name == "nt":
        break_on_abort()
        test_runners.at_session_start.append(break_on_abort)
    imports.watch()
    unhandled.watch()
    children.watch()
    if IS_FREE_THREADED:
        gil.watch()
    if ORDERS["warnings"]:
        warning_filter.watch()
    if ORDERS["gpu"] and not IS_CHILD:
        atexit.register(gpu.note_use)
    if ORDERS["stopwatch"] and not IS_CHILD:
        stopwatch.watch()
