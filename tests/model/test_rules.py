import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.model.redaction import redact
from harness.model.result import Attempt, Raised
from harness.model.selector import Selector, clean_test
from harness.model.status import parse_exit_code, parse_signal
from harness.model.symptom import Symptom, generalise, learn, search
from harness.model.values import clean_value
from harness.model.verdict import is_surprise, judge, verdict_of
from harness.model.wants import parse_want


def raising(*classes, message=""):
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
        ("pass fail error", "flaky"),
    ],
)
def test_errors_are_ignored_unless_all_are(outcomes, verdict):
    assert verdict_of([Attempt(outcome=outcome) for outcome in outcomes.split()]) == verdict


def test_surprises():
    assert is_surprise("pass", "fail")
    assert is_surprise("error", None)
    assert is_surprise("skipped", None, strict=True)
    assert not is_surprise("fail", None)
    assert not is_surprise("error", "error")
    assert not is_surprise("skipped", "fail")


@given(st.integers(0, 2**32 - 1))
def test_every_spelling_of_an_exit_code_is_equal(code):
    signed = code - 2**32 if code >= 2**31 else code
    assert {
        parse_exit_code(text) for text in (str(code), str(signed), hex(code), f"0X{code:08X}")
    } == {code}


def test_signals():
    assert {parse_signal(text) for text in ("SIGSEGV", "segv", "11", "-11")} == {"SIGSEGV"}


@given(st.text(max_size=80))
def test_a_generalised_message_matches_itself(message):
    assert search(generalise(message), message)


def test_a_learnt_symptom_survives_other_paths_and_numbers():
    symptom = learn(raising("OSError", message="cannot map /tmp/a/b.bin at 0x7f00, size 12"))
    assert (
        judge(raising("OSError", message="cannot map C:\\x\\y.bin at 0xab, size 4096"), [symptom])
        == "fail"
    )
    assert judge(raising("OSError", message="disk full"), [symptom]) == "error"


@pytest.mark.parametrize(
    ("axis", "typed", "value"),
    [
        ("platform", "Windows", "windows"),
        ("platform", "win32", "windows"),
        ("python", "py38", "3.8"),
        ("python", "3.10", "3.10"),
        ("python", "Python 3.11.4", "3.11.4"),
        ("cuda", "cu118", "11.8"),
        ("as_of", "2021/8/10", "2021-08-10"),
        ("as_of", "10 Aug 2021", "2021-08-10"),
        ("as_of", "2021年8月10日", "2021-08-10"),
        ("packages.x", "v1.2", "1.2"),
        ("env.X", "no", "no"),
    ],
)
def test_spellings(axis, typed, value):
    assert clean_value(axis, typed) == value


@pytest.mark.parametrize(
    ("axis", "typed"),
    [
        ("as_of", "01/02/2021"),
        ("script", "../x.py"),
        ("image", "--privileged"),
        ("checkout", "git+ext::sh -c id"),
        ("checkout", "git+https://example.invalid/x@--upload-pack=id"),
        ("packages.x", "--index-url=https://example.invalid"),
        ("packages.x", "1.0\n-e ."),
        ("packages.x", "git+ssh://-oProxyCommand=id/x"),
    ],
)
def test_ambiguous_values_and_options_are_refused(axis, typed):
    with pytest.raises(ValueError, match=r"\. [A-Z]"):
        clean_value(axis, typed)


def test_kinds_of_package_value():
    values = [
        "1.2",
        "==1.2",
        "*",
        "latest",
        ">=1,<2",
        "1.*",
        "1..2",
        "./src",
        "x-1-py3-none-any.whl",
        "git+https://h/x@v1",
    ]
    kinds = [
        "pin",
        "pin",
        "any",
        "latest",
        "specifier",
        "specifier",
        "range",
        "path",
        "path",
        "git",
    ]
    assert [parse_want(value).kind for value in values] == kinds


def test_selectors_compare_what_was_resolved_or_what_was_typed():
    typed, resolved = (
        {"python": "3.8", "packages.a": "*"},
        {"python": "3.8.20", "packages.a": "2.1", "packages.b": "1"},
    )

    def matches(axis, test, *, with_resolved=True):
        return Selector({axis: (test,)}).matches(typed, "a", resolved if with_resolved else None)

    assert matches("python", "3.8")
    assert matches("python", "<=3.8")
    assert matches("subject", ">=2")
    assert matches("packages.c", None)
    assert not matches("python", "3.80")
    assert not matches("packages.c", "<9")
    assert not matches("packages.b", None)
    assert not matches("packages.a", ">=2", with_resolved=False)


def test_a_selector_with_spaces_around_it_is_checked_as_without():
    assert clean_test("python", " >=3.8 ") == ">=3.8"
    with pytest.raises(ValueError, match="not a version specifier"):
        clean_test("python", " <a/b")


def test_redaction():
    text = "see https://me:p%40ss@host/x?token=abc&y=1 and ssh://git@host/r"
    assert redact(text) == "see https://host/x?token=...&y=1 and ssh://git@host/r"
