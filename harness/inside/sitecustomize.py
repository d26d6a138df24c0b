"""The probe: watches a Python process from inside, and leaves it as it found it. PYTEST_DONT_REWRITE

It is reached through PYTHONPATH, and takes itself off that path again. It keeps to Python 3.6, and imports only
built-in modules, since the order of imports may be the very bug.
"""

import atexit
import faulthandler
import os
import sys

FOLDER = os.environ.pop("REPRO_PROBE", "")
DEADLINE = float(os.environ.pop("REPRO_DEADLINE", 0))
WANTS_GPU = os.environ.pop("REPRO_GPU", "")
PID = os.getpid()
PLUGIN = "_repro_probe"
show_exception = sys.excepthook
recorded = []
tests_run = []


def write(name, text, flags=os.O_TRUNC, open_=os.open, write_=os.write, close=os.close):
    """Opens the file each time, so that a script which closes every descriptor loses nothing."""
    try:
        descriptor = open_(
            FOLDER + "/" + name,
            os.O_WRONLY | os.O_CREAT | getattr(os, "O_BINARY", 0) | flags,
            0o644,
        )
        write_(descriptor, text.encode("utf-8", "backslashreplace"))
        close(descriptor)
    except Exception:
        pass


def class_name(kind):
    module = getattr(kind, "__module__", "builtins")
    return (
        kind.__name__ if module in ("builtins", "__main__") else "%s.%s" % (module, kind.__name__)
    )


def text_of(error):
    try:
        return str(error)[:100000].replace("\0", "\\x00")
    except BaseException:
        return ""


def record(error):
    """Writes three NUL-separated fields for the exception, and for each one in its chain or group."""
    if os.getpid() != PID:
        return
    recorded.append(error)
    pending, seen, fields = list(recorded), set(), []
    while pending and len(seen) < 100:
        one = pending.pop(0)
        if isinstance(one, BaseException) and id(one) not in seen:
            seen.add(id(one))
            classes = [class_name(kind) for kind in type(one).__mro__[:-1]]
            fields += [type(one).__name__, text_of(one), " ".join(classes)]
            pending += [one.__cause__, one.__context__]
            pending += (
                one.exceptions if any(name.endswith("ExceptionGroup") for name in classes) else ()
            )
    write("exception", "\0".join(fields))
    lines, step = [], recorded[0].__traceback__
    while step:
        code = step.tb_frame.f_code
        lines.append(
            '  File "%s", line %s in %s\n' % (code.co_filename, step.tb_lineno, code.co_name)
        )
        step = step.tb_next
    write("traceback", "Raised at (most recent call first):\n" + "".join(lines[::-1][:100]))


def excepthook(kind, error, traceback):
    if sys._getframe().f_back is None:  # the interpreter is the caller, so nothing caught it
        del recorded[:]
        record(error)
        del recorded[:]
    show_exception(kind, error, traceback)


def at_exit():
    error = getattr(sys, "last_value", None)
    if (
        error is not None and sys.excepthook is not excepthook and not tests_run
    ):  # the script set its own hook
        record(error)
    if WANTS_GPU and os.getpid() == PID:
        note_gpu()


def note_gpu():
    """Asks the driver whether this process has a context on its GPU."""
    import ctypes

    try:
        driver = ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
        flags, active = ctypes.c_uint(), ctypes.c_int()
        if (
            driver.cuDevicePrimaryCtxGetState(0, ctypes.byref(flags), ctypes.byref(active))
            or not active.value
        ):
            return
    except (OSError, AttributeError):
        return
    runtime = getattr(getattr(sys.modules.get("torch"), "version", None), "cuda", None)
    paddle = getattr(getattr(sys.modules.get("paddle"), "version", None), "cuda_version", None)
    write("gpu", "used " + str(runtime or paddle or ""))


class ImportLog:
    """A finder that finds nothing. It writes each name at once, so that a crash loses none."""

    @staticmethod
    def find_spec(name, path=None, target=None):
        caller = sys._getframe(1).f_back
        if (
            caller is not None and caller.f_code.co_name == "_find_and_load_unlocked"
        ):  # not a mere look-up
            write("imports", name + "\n", os.O_APPEND)
            if name == "_pytest.config" and os.getpid() == PID:
                sys.modules[PLUGIN] = THIS
                os.environ["PYTEST_PLUGINS"] = ",".join(
                    filter(None, [os.environ.get("PYTEST_PLUGINS"), PLUGIN])
                )

    @staticmethod
    def invalidate_caches():
        pass


def pytest_configure(config):
    others = [name for name in os.environ.pop("PYTEST_PLUGINS", "").split(",") if name != PLUGIN]
    if any(others):
        os.environ["PYTEST_PLUGINS"] = ",".join(others)


def pytest_sessionstart(session):
    faulthandler.enable(STACK)


def pytest_runtest_logreport(report):
    if report.failed or (report.when == "call" and not report.skipped):
        tests_run.append(report.nodeid)


def pytest_exception_interact(call):
    error = call.excinfo.value
    record(
        error.__cause__ or error.__context__ or error
        if type(error).__name__ == "CollectError"
        else error
    )


def pytest_sessionfinish(session):
    if not tests_run and not recorded:
        write("problem", "pytest ran no test")


def step_aside():
    here = os.path.normcase(os.path.dirname(os.path.abspath(__file__)))
    sys.path[:] = [entry for entry in sys.path if os.path.normcase(entry) != here]
    rest = os.environ.pop("PYTHONPATH", "").partition(os.pathsep)[2]
    if rest:
        os.environ["PYTHONPATH"] = rest
    del sys.modules[__name__]
    try:
        __import__(__name__)  # the environment's own sitecustomize
    except ImportError:
        pass
    finally:
        sys.modules.setdefault(__name__, THIS)


if FOLDER:
    THIS = sys.modules[__name__]
    write("exception", "")
    write("imports", "".join("-%s\n" % name for name in list(sys.modules)), os.O_APPEND)
    STACK = os.open(FOLDER + "/stack", os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o644)
    faulthandler.enable(STACK)
    if hasattr(faulthandler, "register"):
        import _signal

        faulthandler.register(_signal.SIGURG, STACK)
    elif DEADLINE:
        faulthandler.dump_traceback_later(DEADLINE, file=STACK)
    sys.excepthook = sys.__excepthook__ = excepthook
    atexit.register(at_exit)
    sys.meta_path.insert(0, ImportLog)
    step_aside()
