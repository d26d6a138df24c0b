"""Finding the symptom by comparing runs, in memory. The observer runs in a real Python."""

import pytest

from harness import api
from harness.intake.scripts.experiment import Experiment, Script
from harness.intake.verify.contrast import Contrast, OtherRun
from harness.intake.verify.observation import Effect
from harness.model.case.symptom import Symptom
from harness.model.results.run import Raised
from harness.model.text.tracebacks import Call
from support.needs import need_sandbox

CODE = "import shop\nshop.total([])\nshop.total([1, 2])\n"
IN_SHOP = (Call("env/site-packages/shop.py", 1, "total"),)


def run(*endings):
    """The effects of `CODE`: each a displayed value, or an exception."""
    effects = [Effect()]
    for one in endings:
        is_value = isinstance(one, str)
        effects.append(
            Effect(values={"repr({value})": one}) if is_value else Effect(raised=one, calls=IN_SHOP)
        )
    return effects


def first_reading(prose, reported, other, *, is_called_good=False, is_sure=True):
    report = f"# Totals\n\nshop 1.1\n\n```python\n{CODE}```\n\n{prose}\n"
    reading = api.read_report(report.encode()).reading
    contrast = Contrast(Experiment(Script(CODE)), reported, reading, is_sure=is_sure)
    return next(contrast.experiments([OtherRun(other, is_called_good)]), None)


def test_the_symptom_is_the_result_that_the_report_mentions_and_another_release_changes():
    found = first_reading("I get 599 instead of 600.", run("0", "599"), run("0", "600"))
    assert found.symptom == Symptom(prints="<< 599 >>")
    assert found.healthy == (Symptom(prints="<< 600 >>"),)


@pytest.mark.parametrize(
    ("prose", "reported", "other"),
    [
        ("I get 599.", "599", "599"),
        ("Something is off.", "599", "600"),
        ("I get 599 instead of 600.", "600", "599"),
        ("I get 0.5.", "0.5", "np.float64(0.5)"),
        ("I get -1.11426297223.", "-1.11426297223", "-1.1142629722311963"),
    ],
    ids=["no contrast", "not mentioned", "the wanted result", "displayed otherwise", "more digits"],
)
def test_no_other_result_is_taken_for_it(prose, reported, other):
    assert first_reading(prose, run("0", reported), run("0", other)) is None


@pytest.mark.parametrize(("is_called_good", "healthy"), [(False, 0), (True, 1)])
def test_an_unmentioned_result_is_right_only_on_a_release_called_good(is_called_good, healthy):
    runs = run("0", "599"), run("0", "700")
    assert len(first_reading("I get 599.", *runs, is_called_good=is_called_good).healthy) == healthy


def test_a_printed_version_is_no_symptom():
    code = "import shop\nprint(shop.__version__)\n"
    reading = api.read_report(f"I have shop 1.1\n\n```python\n{code}```".encode()).reading
    reported, other = ([Effect(), Effect(printed=version)] for version in ("1.1", "1.2"))
    contrast = Contrast(Experiment(Script(code)), reported, reading, is_sure=True)
    assert not list(contrast.experiments([OtherRun(other)]))


def test_of_two_like_exceptions_it_is_the_one_that_another_release_lacks():
    error = Raised("KeyError", "no shelf holds this item")
    prose = f"```\nKeyError: {error.message}\n```"
    found = first_reading(prose, run(error, error), run(error, "3"))
    assert found.code == "import shop\nshop.total([1, 2])\n"


def test_a_report_that_asks_for_an_error_has_silence_as_its_symptom():
    found = first_reading("It should raise.", run("0", "3"), run("0", Raised("ValueError", "no")))
    assert (found.symptom, found.healthy) == (
        Symptom(exit_code=0),
        (Symptom(exception="ValueError"),),
    )


@pytest.mark.parametrize(("result", "is_the_symptom"), [("0", False), ("x - x", True)])
def test_on_a_guessed_release_a_result_must_be_the_one_that_the_report_shows(
    result, is_the_symptom
):
    prose = "The output is `x - x`. How do I get 0 here?"
    found = first_reading(prose, run("7", result), run("7", "-x + x"), is_sure=False)
    assert bool(found) == is_the_symptom


def test_a_result_that_is_rounded_off_is_a_symptom():
    assert first_reading("I get 2.5.", run("0", "2.5"), run("0", "2.54"))


@pytest.mark.parametrize(("function", "is_right"), [("total", True), ("check_prices", False)])
def test_a_clearer_error_is_right_only_from_the_function_that_failed(function, is_right):
    error = Raised("KeyError", "no shelf holds this item")
    prose = f"I expect a clearer error than this:\n\n```\nKeyError: {error.message}\n```"
    refusal = Effect(
        raised=Raised("ValueError", "no prices"),
        calls=(Call("env/site-packages/shop.py", 9, function),),
    )
    found = first_reading(prose, run("0", error), [*run("0"), refusal])
    assert (Symptom(exception="ValueError") in found.healthy) == is_right


def test_the_oldest_python_is_observed(repro, index):
    need_sandbox()
    index.add("shop", "1.0", "def total(prices): return 600", day="2020-01-01")
    index.add("shop", "1.1", "def total(prices): return 599", day="2020-02-01")
    report = f"shop 1.1, Python 3.6\n\n```python\n{CODE}```\n\nI get 599 instead of 600.\n"
    done = repro("import", "-", "--name", "new", "--run", "--json", given=report.encode())
    assert done.cells[0]["python"].startswith("3.6")
    assert done.verdicts[0] == "fail"
