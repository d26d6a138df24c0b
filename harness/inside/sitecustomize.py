"""The probe: watches a Python process from inside, and leaves it as it found it.

It is reached through PYTHONPATH, and takes itself off that path again. It keeps to Python 3.6, and
imports only built-in modules, since the order of imports may be the very bug.

It is also a pytest plugin, and one that is loaded too early for pytest to rewrite its asserts.
This word keeps pytest from warning of that: PYTEST_DONT_REWRITE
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
MOST_CHARACTERS = 100000
MOST_EXCEPTIONS = 100
MOST_FRAMES = 100

show_exception = sys.excepthook
recorded = []
tests_run = []


def write(name, text, flags=os.O_TRUNC, open_=os.open, write_=os.write, close=os.close):
    """Opens the file each time, so that a script which closes every descriptor loses nothing.

    The defaults hold the real functions, which a script may replace.
    """
    try:
        flags |= os.O_WRONLY | os.O_CREAT | getattr(os, "O_BINARY", 0)
        descriptor = open_(FOLDER + "/" + name, flags, 0o644)
        write_(descriptor, text.encode("utf-8", "backslashreplace"))
        close(descriptor)
    except Exception:
        pass


def class_name(kind):
    module = getattr(kind, "__module__", "builtins")
    if module in ("builtins", "__main__"):
        return kind.__name__
    return "%s.%s" % (module, kind.__name__)


def text_of(error):
    try:
        return str(error)[:MOST_CHARACTERS].replace("\0", "\\x00")
    except BaseException:
        return ""


def exception_fields(errors):
    """The name, text and classes of each exception, and of each one in its chain or group."""
    pending = list(errors)
    seen = set()
    fields = []
    while pending and len(seen) < MOST_EXCEPTIONS:
        error = pending.pop(0)
        if not isinstance(error, BaseException) or id(error) in seen:
            continue
        seen.add(id(error))
        classes = [class_name(kind) for kind in type(error).__mro__[:-1]]  # all but `object`
        fields += [type(error).__name__, text_of(error), " ".join(classes)]
        pending += [error.__cause__, error.__context__]
        if any(name.endswith("ExceptionGroup") for name in classes):
            pending += error.exceptions
    return fields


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


def record(error):
    """Writes every exception so far, and where the first was raised. A forked child writes none."""
    if os.getpid() != PID:
        return
    recorded.append(error)
    write("exception", "\0".join(exception_fields(recorded)))
    write("traceback", traceback_text(recorded[0]))


def excepthook(kind, error, traceback):
    if sys._getframe().f_back is None:  # the interpreter is the caller, so nothing caught it
        del recorded[:]
        record(error)
        del recorded[:]
    show_exception(kind, error, traceback)


def at_exit():
    error = getattr(sys, "last_value", None)
    script_set_own_hook = error is not None and sys.excepthook is not excepthook
    if script_set_own_hook and not tests_run:
        record(error)
    if WANTS_GPU and os.getpid() == PID:
        note_gpu()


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


def note_gpu():
    if has_gpu_context():
        runtime = cuda_version_of("torch", "cuda") or cuda_version_of("paddle", "cuda_version")
        write("gpu", "used " + str(runtime or ""))


class ImportLog:
    """A finder that finds nothing. It writes each name at once, so that a crash loses none."""

    @staticmethod
    def find_spec(name, path=None, target=None):
        caller = sys._getframe(1).f_back
        if caller is None or caller.f_code.co_name != "_find_and_load_unlocked":
            return  # a mere look-up, not an import
        write("imports", name + "\n", os.O_APPEND)
        if name == "_pytest.config" and os.getpid() == PID:
            become_pytest_plugin()

    @staticmethod
    def invalidate_caches():
        pass


def become_pytest_plugin():
    sys.modules[PLUGIN] = THIS
    others = os.environ.get("PYTEST_PLUGINS")
    if others:
        os.environ["PYTEST_PLUGINS"] = others + "," + PLUGIN
    else:
        os.environ["PYTEST_PLUGINS"] = PLUGIN


def pytest_configure(config):
    """Takes the plugin's name out of the environment again."""
    plugins = os.environ.pop("PYTEST_PLUGINS", "").split(",")
    others = [name for name in plugins if name != PLUGIN]
    if any(others):
        os.environ["PYTEST_PLUGINS"] = ",".join(others)


def pytest_sessionstart(session):
    faulthandler.enable(STACK)


def pytest_runtest_logreport(report):
    if report.failed or (report.when == "call" and not report.skipped):
        tests_run.append(report.nodeid)


def pytest_exception_interact(call):
    error = call.excinfo.value
    if type(error).__name__ == "CollectError":  # pytest's wrapper of what a test file raised
        error = error.__cause__ or error.__context__ or error
    record(error)


def pytest_sessionfinish(session):
    if not tests_run and not recorded:
        write("problem", "pytest ran no test")


def step_aside():
    """Leaves the search path, and runs the sitecustomize that this one hid."""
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
    already_imported = ["-%s\n" % name for name in list(sys.modules)]
    write("imports", "".join(already_imported), os.O_APPEND)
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
