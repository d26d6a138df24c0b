"""Calls one exported test, in an environment that need not have pytest.

    python call_test.py FILE NAME

Installing pytest could change the very packages that the test is about. So this stands in for
the few parts of it that `harness/export/pytest/` writes. It runs on Python 3.6 and later.
"""

import contextlib
import inspect
import io
import pathlib
import re
import sys
import tempfile
import types
import warnings

NOT_COLLECTED = 2  # as pytest exits if a file cannot be imported


@contextlib.contextmanager
def raises(kind, match=""):
    raised = types.SimpleNamespace()
    try:
        yield raised
    except kind as exception:
        raised.type = type(exception)
        assert re.search(match, str(exception))
    else:
        raise AssertionError("DID NOT RAISE")


def load(path):
    """Only the test gets the stand-in: a package that finds a pytest takes it for the real one."""
    module = sys.modules[path.stem] = types.ModuleType(path.stem)
    mark = types.SimpleNamespace(skipif=lambda *_, **__: lambda test: test)
    module.pytest = types.SimpleNamespace(raises=raises, mark=mark)
    source = re.sub(r"(?m)^import pytest$", "", path.read_text(encoding="utf-8"))
    exec(compile(source, str(path), "exec"), vars(module))
    return module


def main():
    try:
        test = getattr(load(pathlib.Path(sys.argv[1])), sys.argv[2])
    except Exception:
        sys.exit(NOT_COLLECTED)

    printed = io.StringIO()
    with warnings.catch_warnings(record=True) as warned, contextlib.redirect_stdout(printed):
        warnings.simplefilter("always")
        fixtures = {
            "capsys": types.SimpleNamespace(
                readouterr=lambda: types.SimpleNamespace(out=printed.getvalue())
            ),
            "recwarn": warned,
            "tmp_path": pathlib.Path(tempfile.mkdtemp()),
        }
        test(*(fixtures[name] for name in inspect.signature(test).parameters))


if __name__ == "__main__":
    main()
