"""An exception that nothing handled is the symptom, wherever it is raised. A handled one is not."""

import pytest

from support.needs import RUNNERS, axes_of
from support.verdicts import Row, check_table

PRELUDE = """\
import os, sys
def bug(*_):
    raise ValueError('boom')
def other(*_):
    raise KeyError('not it')
"""
SYMPTOM = {"exception": "ValueError", "message": "boom"}
THREAD = "import threading; t = threading.Thread(target={}); t.start(); t.join()"
PROCESS = """
    import multiprocessing
    if __name__ == '__main__':
        process = multiprocessing.get_context({!r}).Process(target={})
        process.start()
        process.join()
"""
TASK = """
    import asyncio
    async def work():
        bug()
    async def main():
        global kept
        kept = asyncio.ensure_future(work())
        await asyncio.sleep(0.05)
        {}
    asyncio.new_event_loop().run_until_complete(main())
"""
CHILD = "import subprocess; subprocess.call([sys.executable, '-c', 'int(\"boom\")'], {})"
UNITTEST = """
    import unittest
    class Tests(unittest.TestCase):
        {}
        def test(self):
            {}
    unittest.main(exit=False)
"""

EVERYWHERE = {
    "thread": Row("fail", THREAD.format("bug"), says="(in a thread)"),
    "task": Row("fail", TASK.format("del kept"), says="(in a task)"),
    "exit_handler": Row("fail", "import atexit; atexit.register(bug)", says="(in an exit handler)"),
    "finaliser": Row("fail", "class A:\n  __del__ = bug\nA()", says="(in a finaliser)"),
    "spawned": Row("fail", PROCESS.format("spawn", "bug"), says="(in a child process)"),
    "child": Row("fail", CHILD.format("")),
    "child_with_variables": Row("fail", CHILD.format("env=dict(os.environ, PYTHONPATH='x')")),
    "unittest": Row("fail", UNITTEST.format("", "bug()")),
    "other_in_thread": Row("error", THREAD.format("other"), says="KeyError"),
    "handled": Row(
        "pass", "try: bug()\nexcept ValueError: import traceback; traceback.print_exc()"
    ),
}
ON_LINUX = {
    "forked": Row("fail", PROCESS.format("fork", "bug")),
    "raw_fork": Row("fail", "os.wait() if os.fork() else bug()"),
    "other_in_child": Row("error", PROCESS.format("fork", "other")),
    "silenced_child": Row("fail", CHILD.format("stderr=subprocess.DEVNULL, env={}")),
    "through_a_shell": Row("fail", "os.system('python -c \"int(\\'boom\\')\" 2>/dev/null')"),
    "exec": Row("fail", "os.execv(sys.executable, ['python', '-c', 'int(\"boom\")'])"),
    "task_kept_to_the_end": Row("fail", TASK.format("pass")),
    "task_retrieved": Row("pass", TASK.format("kept.exception()")),
    "timer": Row("fail", "import threading; threading.Timer(0, bug).start()"),
    "raw_thread": Row("fail", "import _thread, time; _thread.start_new(bug, ()); time.sleep(1)"),
    "thread_exits": Row("pass", THREAD.format("sys.exit")),
    "finalize": Row("fail", "import weakref; weakref.finalize(bug, bug)"),
    "other_in_finaliser": Row("pass", "class A:\n  __del__ = other\nA()"),
    "own_hook": Row("fail", "sys.excepthook = lambda *_: None; bug()"),
    "own_thread_hook": Row(
        "fail", "import threading; threading.excepthook = print\n" + THREAD.format("bug")
    ),
    "shown": Row("pass", "try: bug()\nexcept ValueError: sys.excepthook(*sys.exc_info())"),
    "future_handled": Row(
        "pass",
        "import concurrent.futures as f; assert f.ThreadPoolExecutor().submit(bug).exception()",
    ),
    "pool_handled": Row(
        "pass",
        """
        import multiprocessing
        try:
            multiprocessing.get_context('fork').Pool(1).map(bug, [1])
        except ValueError:
            pass
        """,
    ),
    "context": Row("fail", "try: bug()\nexcept ValueError: other()"),
    "suppressed": Row("error", "try: bug()\nexcept ValueError: raise KeyError from None"),
    "context_behind_cause": Row(
        "error", "try: bug()\nexcept ValueError: raise KeyError from OSError()"
    ),
    "subtest": Row("fail", UNITTEST.format("", "with self.subTest(1): bug()")),
    "expected_failure": Row("fail", UNITTEST.format("@unittest.expectedFailure", "bug()")),
    "other_test_fails": Row("error", UNITTEST.format("", "other()")),
    "all_skipped": Row("error", UNITTEST.format("@unittest.skip('')", "bug()"), says="ran no test"),
    "asserted": Row("pass", UNITTEST.format("", "self.assertRaises(ValueError, bug)")),
    "doctest": Row("fail", "def f():\n  '>>> bug()'\nimport doctest; doctest.testmod()"),
    "isolated": Row("fail", THREAD.format("bug"), {"command": ["python", "-I", "repro.py"]}),
    "coloured": Row("fail", "raise ValueError('bo\\x1b[1mom')"),
    "io_error": Row("fail", "open('nope')", {"symptom": {"exception": "IOError"}}),
    "module_alias": Row(
        "fail", "import re; re.compile('(')", {"symptom": {"exception": "re.error"}}
    ),
    "own_alias": Row(
        "fail", "import json as j; j.loads('')", {"symptom": {"exception": "j.JSONDecodeError"}}
    ),
    "bare_alias": Row(
        "fail",
        "import zipfile; zipfile.ZipFile(__file__)",
        {"symptom": {"exception": "BadZipfile"}},
    ),
    "no_symptom": Row("pass", THREAD.format("bug"), {"symptom": []}),
}
ON_NEW_PYTHONS = {
    "noted": Row("fail", "e = ValueError('boom'); e.add_note('KeyError: a note'); raise e"),
    "grouped": Row("fail", "raise ExceptionGroup('several', [KeyError(), ValueError('boom')])"),
    "forkserver": Row("fail", PROCESS.format("forkserver", "bug")),
    "late_finaliser": Row("fail", "class A:\n  __del__ = bug\nkept = A()"),
}


@pytest.mark.parametrize("python", ["3.6", "3.9", "3.14"])
def test_on_linux(repro, python):
    rows = EVERYWHERE | ON_LINUX
    if python == "3.14":
        rows |= ON_NEW_PYTHONS
    check_table(repro, rows, prelude=PRELUDE, symptom=SYMPTOM, base={"python": python})


@pytest.mark.parametrize("runner", [pytest.param("wine", marks=pytest.mark.wine), "docker"])
def test_on_other_runners(repro, runner):
    check_table(repro, EVERYWHERE, prelude=PRELUDE, symptom=SYMPTOM, base=axes_of(runner))


LIBRARY = """
import subprocess, sys
def launch(code, **options):
    subprocess.run([sys.executable, '-c', code], **options)
def can_run(code):
    launch(code, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
"""


@pytest.mark.parametrize("runner", RUNNERS)
def test_a_library_handles_what_goes_wrong_in_its_own_helper(repro, index, runner):
    """Paddle, for one, tries `import cv2` in another process."""
    index.add("lib", "1.0", LIBRARY)
    rows = {
        "tried": Row("pass", "import lib; lib.can_run('int(\"boom\")')"),
        "other_tried": Row("pass", "import lib; lib.can_run('import cv2')"),
        "launched": Row("fail", "import lib; lib.can_run('0'); lib.launch('int(\"boom\")')"),
    }
    check_table(repro, rows, symptom=SYMPTOM, base=axes_of(runner) | {"packages": {"lib": "1.0"}})


PYTEST = {"command": ["python", "-m", "pytest", "repro.py"]}
MAIN = "\nif __name__ == '__main__': pytest.main([__file__{}])"
UNDER_PYTEST = {
    "main": Row("fail", "def test_x(): bug()" + MAIN.format("")),
    "main_passes": Row("pass", "def test_x(): pytest.raises(ValueError, bug)" + MAIN.format("")),
    "main_other": Row("error", "def test_x(): other()" + MAIN.format("")),
    "main_usage": Row("error", "def test_x(): bug()" + MAIN.format(", '--cov'"), says="--cov"),
    "usage": Row(
        "error",
        "def test_x(): pass",
        {"command": [*PYTEST["command"], "--cov"], "symptom": []},
        says="ran no test",
    ),
    "xfail": Row("fail", "def test_a(): pass\n@pytest.mark.xfail\ndef test_x(): bug()", PYTEST),
    "other_xfail": Row("pass", "@pytest.mark.xfail\ndef test_x(): other()", PYTEST),
    "skipped": Row("error", "def test_x(): pytest.skip()", PYTEST),
    "fixture": Row("fail", "@pytest.fixture\ndef f(): bug()\ndef test_x(f): pass", PYTEST),
    "thread": Row("fail", "def test_x():\n  " + THREAD.format("bug"), PYTEST),
    "finaliser": Row("fail", "class A:\n  __del__ = bug\ndef test_x(): A()", PYTEST),
    "never_called": Row("error", "def test_x(): bug()", says="test_x is defined and never called"),
    "echo": Row(
        "error",
        "def test_x():\n  print('BUG' if other() else 'ok')",
        PYTEST | {"symptom": {"output": "BUG"}},
    ),
    "warning": Row(
        "fail",
        "import warnings\ndef test_x(): warnings.warn('old', FutureWarning)",
        PYTEST | {"symptom": {"warning": "FutureWarning"}},
    ),
}


@pytest.mark.parametrize(("python", "version"), [("3.8", "6.2.5"), ("3.14", "8.4.2")])
def test_under_pytest(repro, python, version):
    repro.use_real_index()
    base = {"python": python, "packages": {"pytest": version}}
    prelude = PRELUDE + "import pytest\n"
    check_table(repro, UNDER_PYTEST, prelude=prelude, symptom=SYMPTOM, base=base)
