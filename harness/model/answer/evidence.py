"""Grading a failure: is it the subject's doing, or only the script's?"""

from __future__ import annotations

import re

from harness.model.answer.definition import Behaviour, Evidence
from harness.model.answer.results import Results
from harness.model.answer.script import ScriptSource
from harness.model.case.axis import Axes, conda_key
from harness.model.case.definition import Case
from harness.model.case.symptom import is_a, learn, search
from harness.model.results.run import Attempt, CellResult
from harness.model.text.tracebacks import calls_of
from harness.record import replace

# Compiled code leaves no Python frame, so a line that calls it is given the benefit of the doubt.
# Not for these exceptions: a slip in the script raises them just as well.
_SLIPS = ("AssertionError", "AttributeError", "ImportError", "KeyError", "NameError")
_WRONG_ARGUMENTS = re.compile(r"\(\) (?:takes|missing \d|got an unexpected|got multiple)")
# A script that ends so lacks a definition, a file or a module that only its author has.
_SIGNS_OF_A_GAP = ("NameError", "SyntaxError", "FileNotFoundError", "ModuleNotFoundError")


def stops_at_a_gap(attempt: Attempt) -> bool:
    """Whether a script stopped, in a line of its own, for want of something."""
    raised = attempt.disrupting_exception
    if raised is None:
        return False
    is_in_package = any(call.is_in_package for call in calls_of(attempt))
    is_gap = any(is_a(raised, name) for name in _SIGNS_OF_A_GAP)
    return is_gap and (not is_in_package or is_a(raised, "FileNotFoundError"))


def script_of(case: Case, axes: Axes) -> str | None:
    """The name of the Python file that a cell runs, if it is one of the case's own."""
    names = case.command_paths if case.command and "script" not in axes else []
    names = names or [axes.get("script", case.script)]
    return next((name for name in names if name.endswith(".py") and name in case.contents), None)


def failing_line(case: Case, cell: CellResult, attempt: Attempt) -> str | None:
    """The script's line that an attempt's exception, crash or hang came through."""
    name = script_of(case, cell.axes)
    numbers = [call.number for call in calls_of(attempt) if name and call.is_in(name)]
    lines = dict(enumerate(_code_of(case, name).split("\n"), start=1))
    return lines[numbers[0]].strip() if numbers and numbers[0] in lines else None


def _code_of(case: Case, name: str | None) -> str:
    return case.contents[name].decode("utf-8-sig", "replace") if name else ""


class Failure:
    """A failing cell, read beside its script."""

    def __init__(self, case: Case, cell: CellResult) -> None:
        self._case = case
        self._cell = cell
        # A search of an earlier release stored verdicts, and no attempts.
        self._attempt = cell.first_failure if cell.attempts else Attempt()
        self._modules = cell.subject_modules or ((case.subject or "").replace("-", "_"),)
        self._name = script_of(case, cell.axes)
        self._source = ScriptSource(_code_of(case, self._name), self._modules)
        self._calls = calls_of(self._attempt)
        self._own_calls = [call for call in self._calls if call.is_in(self._name or "")]
        self._symptom = next(iter(case.shown_in(self._attempt)), None) or learn(self._attempt)

    def graded(self, is_in_report: bool) -> Evidence:
        """The evidence that this cell gives alone."""
        return Evidence(
            quoted=is_in_report and not self.is_literal, through_subject=self.is_through_subject
        )

    @property
    def is_literal(self) -> bool:
        """Whether the script spells the symptom out itself, and could show it anywhere."""
        symptom = self._symptom
        if symptom.is_text or symptom.warning:
            pattern = symptom.stdout_pattern or symptom.output or symptom.message
            return bool(pattern and search(pattern, self._source.own_words))
        return self._is_own_verdict

    @property
    def may_have_contrast(self) -> bool:
        """A script that fails by reading a version number is "right" on any other release."""
        return not (self._source.tests_a_version and not self.is_through_subject)

    @property
    def _is_own_verdict(self) -> bool:
        if not self._own_calls or not self._source.is_own_verdict(self._own_calls[0].number):
            return False
        raised = self._attempt.disrupting_exception
        is_assertion = raised is not None and is_a(raised, "AssertionError")
        innermost = self._calls[0]
        return innermost is self._own_calls[0] or (is_assertion and "test" in innermost.path)

    @property
    def is_through_subject(self) -> bool:
        """Whether it came from the subject's code or below it; a printed value, from its call."""
        case, cell, attempt, symptom = self._case, self._cell, self._attempt, self._symptom
        if case.subject is None or self.is_literal:
            return False
        if attempt.is_install:
            return True
        if self._is_on_the_stack:
            return True
        if case.slower or symptom.is_text or symptom.memory_over or not self._calls:
            is_imported = {case.subject, conda_key(case.subject)} & set(cell.imported)
            is_the_command = case.subject in case.command or set(self._modules) & set(case.command)
            if is_the_command:
                return bool(is_imported) or cell.subject_is_compiled
            return bool(is_imported) and self._is_from_a_call
        raised = attempt.disrupting_exception
        may_be_a_slip = raised is not None and (
            any(is_a(raised, name) for name in _SLIPS) or _WRONG_ARGUMENTS.search(raised.message)
        )
        is_innermost = bool(self._own_calls) and self._calls[0] is self._own_calls[0]
        if not cell.subject_is_compiled or may_be_a_slip or not is_innermost:
            return False
        return self._source.acts_on_subject(self._calls[0].number)

    @property
    def _is_on_the_stack(self) -> bool:
        symptom, attempt = self._symptom, self._attempt
        if symptom.warning and (warning := symptom.raised_in(attempt)) and warning.modules:
            return bool(set(warning.modules) & set(self._modules))
        if any(frame.package == self._case.subject for frame in attempt.native_stack):
            return True
        calls = self._calls
        if self._own_calls:  # a test runner stands above the script, and has no part in it
            calls = calls[: calls.index(self._own_calls[-1])]
        return any(call.top_module in self._modules for call in calls)

    @property
    def _is_from_a_call(self) -> bool:
        """For a symptom that leaves no stack."""
        symptom = self._symptom
        if symptom.is_text:
            return self._source.prints_from_subject
        if symptom.warning and (warning := symptom.raised_in(self._attempt)) and warning.modules:
            return self._cell.subject_is_compiled and self._source.calls_subject
        ends_by_itself = symptom.exit_code is not None and not self._attempt.crash
        return self._source.calls_subject and not ends_by_itself


def grade(results: Results, failure: Failure, is_in_report: bool) -> Evidence:
    script = results.failing.axes.get("script") if results.failing else None
    alike = [cell for cell in results.cells if cell.axes.get("script") == script]
    is_right_elsewhere = any(results.behaviour(cell) is Behaviour.RIGHT for cell in alike)
    contrast = is_right_elsewhere and failure.may_have_contrast
    return replace(failure.graded(is_in_report), contrast=contrast)
