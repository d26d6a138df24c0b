"""Recording each exception that nothing handled, wherever Python reports one."""

import atexit
import sys

from _repro_probe import journal
from _repro_probe.imports import after_import, call_first, observed_caller

MOST_IN_A_CHAIN = 100
MOST_FRAMES = 100
# The functions of the standard library that catch an exception only to print it.
REPORTERS = {"_bootstrap": "child process", "_bootstrap_inner": "thread"}


def record(error, origin=""):
    if not isinstance(error, BaseException):
        return
    if origin in ("thread", "task", "child process") and isinstance(error, SystemExit):
        return
    if not origin and journal.in_child():
        origin = "child process"
    fields = []
    for member in chain_of(error):
        fields += journal.describe(type(member), journal.text_of(member))
    journal.add("raised", origin, traceback_text(error), *fields)


def chain_of(error):
    """The exceptions that a traceback would show."""
    chain = []
    pending = [error]
    while pending and len(chain) < MOST_IN_A_CHAIN:
        error = pending.pop(0)
        if error is None or any(error is member for member in chain):
            continue
        chain.append(error)
        if error.__cause__ is not None:
            pending.append(error.__cause__)
        elif not error.__suppress_context__:
            pending.append(error.__context__)
        if any(kind.__name__ == "BaseExceptionGroup" for kind in type(error).__mro__):
            pending += error.exceptions
    return chain


def traceback_text(error):
    lines = []
    step = error.__traceback__
    while step:
        code = step.tb_frame.f_code
        place = (code.co_filename, step.tb_lineno, code.co_name)
        lines.append('  File "%s", line %s in %s\n' % place)
        step = step.tb_next
    lines.reverse()
    return "Raised at (most recent call first):\n" + "".join(lines[:MOST_FRAMES])


def on_excepthook(kind, error, traceback):
    """A script may call the hook itself, to show an exception that it has handled."""
    caller = sys._getframe(1).f_back  # past the wrapper
    if caller is None:
        is_top_level = error is getattr(sys, "last_value", None)
        record(error, "" if is_top_level else "thread")
    elif caller.f_code.co_name == "_exitfunc":  # weakref.finalize
        record(error, "exit handler")
    elif error is getattr(sys, "last_value", None):  # a callback from C, through PyErr_Print
        record(error)


def on_unraisable(report):
    context = report.err_msg or ""
    if "atexit" in context:
        record(report.exc_value, "exit handler")
    elif "thread started by" in context:
        record(report.exc_value, "thread")
    else:
        record(report.exc_value, "finaliser")


def watch_unraisable():
    """Python 3.6 and 3.7 have no such hook, and `runners/tracebacks.py` reads what they print."""
    if hasattr(sys, "unraisablehook") and not hasattr(sys.unraisablehook, "__wrapped__"):
        call_first(sys, "unraisablehook", on_unraisable)


def at_exit():
    """Python leaves the last uncaught exception in `sys`, also for a script with its own hook."""
    error = getattr(sys, "last_value", None)
    if sys.excepthook is not sys.__excepthook__ and is_from_top_level(error):
        record(error)


def is_from_top_level(error):
    """pytest puts a test's failure in the same place, for a debugger."""
    traceback = getattr(error, "__traceback__", None)
    if traceback is None:
        return isinstance(error, SyntaxError)
    return traceback.tb_frame.f_globals.get("__name__") in ("__main__", "runpy")


def watch():
    call_first(sys, "excepthook", on_excepthook)
    sys.__excepthook__ = sys.excepthook
    watch_unraisable()
    if hasattr(sys, "unraisablehook"):
        sys.__unraisablehook__ = sys.unraisablehook
    atexit.register(at_exit)


@after_import("threading")
def watch_threads(threading):
    """This sees the exception whichever `threading.excepthook` is in force."""
    make_invoker = threading._make_invoke_excepthook

    def make_recording_invoker():
        invoke = make_invoker()

        def record_and_invoke(thread):
            record(sys.exc_info()[1], "thread")
            invoke(thread)

        return record_and_invoke

    threading._make_invoke_excepthook = make_recording_invoker


@after_import("traceback")
def watch_printed_tracebacks(traceback):
    """multiprocessing has no hook for a child's exception, nor has threading before Python 3.8."""

    def observe(*arguments, **keywords):
        origin = REPORTERS.get(observed_caller().f_code.co_name)
        if origin:
            record(sys.exc_info()[1], origin)

    call_first(traceback, "print_exc", observe)
    call_first(traceback, "format_exc", observe)


def on_loop_exception(loop, context):
    record(context.get("exception"), "task")


@after_import("asyncio.base_events")
def watch_asyncio(base_events):
    call_first(base_events.BaseEventLoop, "call_exception_handler", on_loop_exception)


@after_import("uvloop")
def watch_uvloop(uvloop):
    call_first(uvloop.Loop, "call_exception_handler", on_loop_exception)
