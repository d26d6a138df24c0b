"""Recording the failures of pytest, unittest and doctest, and whether any test ran at all."""

import os
import sys

from _repro_probe import journal, unhandled
from _repro_probe.imports import after_import, call_first, observed_caller, replace

at_session_start = []


def is_within_a_test():
    """A test may start a runner of its own, and handles what fails there."""
    return "PYTEST_CURRENT_TEST" in os.environ


def note_a_test(*arguments):
    journal.add("test ran")


def before_pytests_own(hook):
    """What `pytest.hookimpl(tryfirst=True)` does, without importing pytest."""
    hook.pytest_impl = {"tryfirst": True}
    return hook


def is_of_doctest(error):
    """Whether it is a wrapper of what some examples raised or printed."""
    return type(error).__module__ in ("doctest", "_pytest.doctest")


class PytestPlugin:
    def pytest_sessionstart(self):
        for action in at_session_start:
            action()

    def pytest_runtest_logreport(self, report):
        was_skipped = report.skipped and not hasattr(report, "wasxfail")
        if report.failed or (report.when == "call" and not was_skipped):
            note_a_test()

    @before_pytests_own
    def pytest_runtest_makereport(self, item, call):
        """No other hook is given the exception of a test that is expected to fail."""
        find_marker = getattr(item, "get_closest_marker", None) or item.get_marker  # before 3.6
        if call.excinfo and find_marker("xfail"):
            unhandled.record(call.excinfo.value, "expected failure")

    def pytest_exception_interact(self, call):
        error = call.excinfo.value
        if type(error).__name__ == "CollectError":  # pytest's wrapper of what a test file raised
            error = error.__cause__ or error.__context__ or error
        for failure in getattr(error, "failures", [error]) if is_of_doctest(error) else [error]:
            inner = getattr(failure, "exc_info", None) if is_of_doctest(failure) else None
            unhandled.record(inner[1] if inner else failure, "test")

    def pytest_internalerror(self, excinfo):
        unhandled.record(excinfo.value, "test")

    @before_pytests_own
    def pytest_runtest_call(self):
        unhandled.watch_unraisable()  # pytest has put its own hook in the probe's place


@after_import("_pytest.config")
def watch_pytest(config):
    make_config = config.get_config

    def get_config(*arguments, **keywords):
        made = make_config(*arguments, **keywords)
        if not is_within_a_test():
            journal.add("test runner", "pytest")
            made.pluginmanager.register(PytestPlugin())
        return made

    def on_broken_conftest(*arguments, **keywords):
        unhandled.record(sys.exc_info()[1], "test")

    replace(config, "get_config", get_config)
    call_first(config.ConftestImportFailure, "__init__", on_broken_conftest)


@after_import("unittest.result")
def watch_unittest(result):
    def on_start(self):
        journal.add("test runner", "unittest")

    def on_exception(self, exc_info, test):
        if is_within_a_test():
            return
        is_expected = observed_caller().f_code.co_name == "addExpectedFailure"
        note_a_test()
        unhandled.record(exc_info[1], "expected failure" if is_expected else "test")

    call_first(result.TestResult, "startTestRun", on_start)
    call_first(result.TestResult, "addSuccess", note_a_test)
    # Each kind of failure, that of a subtest too, is formatted here.
    call_first(result.TestResult, "_exc_info_to_string", on_exception)


@after_import("doctest")
def watch_doctest(doctest):
    def on_exception(self, out, test, example, exc_info):
        unhandled.record(exc_info[1], "test")

    call_first(doctest.DocTestRunner, "report_unexpected_exception", on_exception)
