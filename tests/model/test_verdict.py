import pytest

from harness.model.case.symptom import Symptom
from harness.model.results.run import Attempt, Raised
from harness.model.results.verdict import is_surprise, judge, verdict_of


def raising(*classes, message=""):
    """An attempt that died of an exception, given by its class and then that class's bases."""
    return Attempt(exit_code=1, exception=Raised(classes[0], message, classes))


@pytest.mark.parametrize(
    ("attempt", "symptoms", "outcome"),
    [
        (Attempt(exit_code=0), [], "pass"),
        (Attempt(exit_code=3), [], "fail"),
        (Attempt(signal="SIGSEGV"), [], "fail"),
        (Attempt(timed_out=True), [], "error"),
        (raising("ModuleNotFoundError", "ImportError"), [], "error"),
        (raising("IndentationError", "SyntaxError"), [], "error"),
        (raising("KeyError", "LookupError"), [Symptom(exception="LookupError")], "fail"),
        (raising("KeyError", message="a"), [Symptom(exception="KeyError", message="b")], "error"),
        (raising("KeyError"), [Symptom(signal="SIGSEGV"), Symptom(exception="KeyError")], "fail"),
        (raising("_pickle.PicklingError"), [Symptom(exception="pickle.PicklingError")], "fail"),
        (raising("other.PicklingError"), [Symptom(exception="pickle.PicklingError")], "error"),
        (Attempt(exit_code=0, peak_memory_mb=3000), [Symptom(memory_over=2**31)], "fail"),
        (Attempt(exit_code=0, problem="no GPU was used"), [], "error"),
    ],
)
def test_judging(attempt, symptoms, outcome):
    assert judge(attempt, symptoms) == outcome


@pytest.mark.parametrize(
    ("outcomes", "verdict"),
    [
        ("fail error", "fail"),
        ("pass error", "pass"),
        ("error error", "error"),
        ("pass error error", "error"),
        ("pass " * 9 + "error " * 3, "pass"),
        ("pass " * 8 + "error " * 4, "error"),
        ("pass fail error", "flaky"),
    ],
)
def test_a_pass_outweighs_only_a_few_errors(outcomes, verdict):
    attempts = [Attempt(outcome=outcome) for outcome in outcomes.split()]
    assert verdict_of(attempts) == verdict


def test_surprises():
    assert is_surprise("pass", "fail")
    assert is_surprise("error", None)
    assert is_surprise("skipped", None, strict=True)
    assert not is_surprise("fail", None)
    assert not is_surprise("error", "error")
    assert not is_surprise("skipped", "fail")
