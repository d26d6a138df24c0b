"""A cache of what Cython generates. As a program, it stands in for `cython`. Keeps to Python 3.6.

Cython's own cache cannot be reached from the command line before 3.1, and knows only the inputs
that a scan of the source finds. This one notes each file that a translation reads or looks for,
and is used again only if all of those are as they were.
"""

import contextlib
import glob
import hashlib
import io
import marshal
import os
import re
import stat
import sys
import zlib

FOLDER = os.environ.get("REPRO_CYTHON_CACHE")
ROOT = os.environ.get("REPRO_BUILD_ROOT", "") + os.sep  # what lies outside it cannot change
CAN_CACHE = bool(FOLDER) and hasattr(sys, "addaudithook")  # from Python 3.8 on
OWN_CODE = (".py", ".pyc", ".so")
RANDOM_FOLDER = re.compile(r"tmp(?!build)\w{8}/")  # `build_hook.py` gives its own a fixed name
real_stat = os.stat


def content(path):
    try:
        with open(path, "rb") as file:
            return hashlib.sha256(file.read()).hexdigest()
    except OSError:
        return None


def kind(path):
    try:
        return stat.S_IFMT(real_stat(path).st_mode)
    except OSError:
        return None


def versioned_files(folder):
    """Cython lists a folder only to find the likes of `numpy/__init__.cython-30.pxd`."""
    names = os.listdir(folder) if os.path.isdir(folder) else []
    return sorted(name for name in names if ".cython-" in name)


LOOKS = {"content": content, "kind": kind, "versions": versioned_files}


class Trace:
    """What one translation saw, and which files it wrote."""

    current = None

    def __init__(self):
        self.seen = {}  # by the kind of look and the path
        self.written = set()

    def note(self, look, path):
        if not isinstance(path, (str, os.PathLike)):
            return
        path = os.path.abspath(path)
        is_a_tool = path.startswith(sys.prefix) and path.endswith(OWN_CODE) and look == "content"
        if not path.startswith(ROOT) or is_a_tool or path in self.written:
            return
        if look == "write":
            self.written.add(path)
        elif (look, path) not in self.seen:
            self.seen[look, path] = None  # so that the look itself is not noted again
            self.seen[look, path] = LOOKS[look](path)


def audit(event, arguments):
    if Trace.current and event == "open":
        path, _, flags = arguments
        Trace.current.note("write" if flags & (os.O_WRONLY | os.O_RDWR) else "content", path)
    elif Trace.current and event == "os.scandir":
        Trace.current.note("versions", arguments[0] or ".")


def noting_stat(path, **options):
    if Trace.current:
        Trace.current.note("kind", path)
    return real_stat(path, **options)


def cached(question, translate):
    """Calls `translate`, or repeats what it did. If it raises, nothing is kept."""
    versions = glob.glob(sys.prefix + "/lib/*/site-packages/[Cc]ython-*")
    key = repr([versions, os.getcwd(), question]).encode("utf-8", "backslashreplace")
    folder = os.path.join(FOLDER, hashlib.sha256(key).hexdigest())
    for name in glob.glob(folder + "/*.done"):
        with open(name, "rb") as file:
            seen, printed, files = marshal.load(file)
        if all(LOOKS[look](path) == then for (look, path), then in seen.items()):
            for path, data in files.items():
                os.makedirs(os.path.dirname(path), exist_ok=True)
                with open(path, "wb") as file:
                    file.write(zlib.decompress(data))
            sys.stdout.write(printed[0])
            sys.stderr.write(printed[1])
            return
    trace, printed = traced(translate)
    # What meson tries out in a temporary folder has another path next time.
    if not any(RANDOM_FOLDER.match(path, len(ROOT)) for path in trace.written):
        with contextlib.suppress(OSError):  # a stranger's build may only read
            keep(folder, trace, printed)


def traced(translate):
    trace, out, err = Trace(), io.StringIO(), io.StringIO()
    Trace.current, os.stat = trace, noting_stat
    try:
        with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
            translate()
    finally:
        Trace.current, os.stat = None, real_stat
        sys.stdout.write(out.getvalue())
        sys.stderr.write(err.getvalue())
    return trace, [out.getvalue(), err.getvalue()]


def keep(folder, trace, printed):
    files = {}
    for path in trace.written:
        with open(path, "rb") as file:
            files[path] = zlib.compress(file.read(), 1)
    os.makedirs(folder, exist_ok=True)
    name = os.path.join(folder, os.urandom(8).hex())
    with open(name, "wb") as file:
        marshal.dump((trace.seen, printed, files), file)
    os.rename(name, name + ".done")


def watch_cythonize():
    """For a `setup.py`, which calls Cython in its own process."""
    if not CAN_CACHE:
        return
    from Cython import Utils
    from Cython.Build import Dependencies
    from Cython.Compiler import Options

    original = Dependencies.cythonize_one

    def cythonize_one(source, *arguments, **keywords):
        def translate():
            Utils.clear_function_caches()  # or it would not look again for what it knows
            original(source, *arguments, **keywords)

        settings = [(name, one) for name, one in vars(Options).items() if is_a_setting(name, one)]
        given = [getattr(one, "__dict__", one) for one in arguments if not is_progress(one)]
        question = [source, content(source), content("setup.py"), given, keywords, settings]
        cached(question, translate)

    sys.addaudithook(audit)
    Dependencies.cythonize_one = cythonize_one


def is_a_setting(name, value):
    is_plain = isinstance(value, (bool, int, str, type(None))) and not name.startswith("__")
    return is_plain or name in ("directive_defaults", "_directive_defaults")


def is_progress(argument):
    """Such as "[2/7] "."""
    return isinstance(argument, str) and argument.startswith("[") and argument.endswith("] ")


def run_cython():
    from Cython.Compiler.Main import setuptools_main

    try:
        code = setuptools_main()
    except SystemExit as end:
        code = end.code
    if code:
        sys.exit(code)


if __name__ == "__main__":
    sys.path[0] = os.path.dirname(sys.executable)  # as for the real program
    if CAN_CACHE:
        sys.addaudithook(audit)
        sources = [content(word) for word in sys.argv[1:] if word.endswith((".pyx", ".py"))]
        cached([sys.argv[1:], sources], run_cython)
    else:
        run_cython()
