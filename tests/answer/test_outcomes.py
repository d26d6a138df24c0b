"""Outcomes and evidence, from made-up results."""

import pytest

from harness.model.answer.outcome import answer_for
from harness.model.answer.record import CaseRecord
from harness.model.case.definition import Case
from harness.model.case.expand import Defaults
from harness.model.case.symptom import Symptom
from harness.model.results.run import Attempt, CellResult, Raised
from harness.model.results.searches import Intake
from harness.record import replace
from harness.render.answer import answer_paragraphs

IN_SHOP = '  File "/env/site-packages/shop/cart.py", line 9, in total\n'
KEY_ERROR = Symptom(exception="KeyError")


def raising(name="KeyError", line=2, below=""):
    stack = f'Traceback (most recent call last):\n  File "repro.py", line {line}, in <module>\n'
    return Attempt(1, exception=Raised(name, "'x'"), stack=stack + below, outcome="fail")


def printing(text, outcome="fail"):
    return Attempt(0, printed=text, outcome=outcome)


def cell(*attempts, shop="1.1", verdict=None, **fields):
    axes = {"platform": "linux", "python": "3.11", "packages.shop": shop}
    verdict = verdict or attempts[0].outcome
    known = {"installed": {"shop": shop}, "imported": ("shop",), "lock": shop, "python": "3.11.9"}
    return CellResult("bug", axes, verdict, attempts=attempts, **known | fields)


def answer(script, symptom, *cells, intake=None, **keys):
    contents = {"repro.py": f"import shop\n{script}\n".encode()}
    keys = {"subject": "shop", "trusted": False, "base": {"packages.shop": "1.1"}} | keys
    case = Case("bug", "A bug", contents=contents, symptoms=(symptom,), **keys)
    defaults = Defaults("linux", "3.11")
    return answer_for(CaseRecord(case=case, defaults=defaults, cells=cells, intake=intake))


@pytest.mark.parametrize(
    ("script", "symptom", "failure", "outcome"),
    [
        ("shop.total([])", KEY_ERROR, raising(below=IN_SHOP), "reproduced"),
        ("{'a': shop.total([])}['x']", KEY_ERROR, raising(), "unconfirmed"),
        ("raise KeyError('x')", KEY_ERROR, raising(), "unconfirmed"),
        ("print(shop.total([599]))", Symptom(prints="599"), printing("599"), "reproduced"),
        ("x = shop.f()\nprint(f'{x + 1}')", Symptom(prints="599"), printing("599"), "reproduced"),
        ("shop.f()\nprint(600 - 1)", Symptom(prints="599"), printing("599"), "unconfirmed"),
        (
            "print('BUG' if shop.f() else 'ok')",
            Symptom(prints="BUG"),
            printing("BUG"),
            "unconfirmed",
        ),
        (
            "shop.testing.assert_equal(1, 2)",
            Symptom(exception="AssertionError"),
            raising("AssertionError", below=IN_SHOP.replace("cart", "testing")),
            "unconfirmed",
        ),
    ],
)
def test_with_no_contrast_the_failure_must_come_from_the_subject(script, symptom, failure, outcome):
    assert answer(script, symptom, cell(failure)).outcome == outcome


@pytest.mark.parametrize(
    ("script", "name", "is_through"),
    [
        ("shop.zeros(3)[5]", "IndexError", True),
        ("[shop.zeros(3)][5]", "IndexError", False),
        ("shop.table()['x']", "KeyError", False),
    ],
)
def test_compiled_code_leaves_no_frame(script, name, is_through):
    failing = cell(raising(name), subject_is_compiled=True)
    assert answer(script, Symptom(exception=name), failing).evidence.through_subject is is_through


@pytest.mark.parametrize(("argument", "is_through"), [("shop.total()", True), ("len([1])", False)])
def test_a_value_keeps_its_origin_in_the_scripts_own_function(argument, is_through):
    script = f"def show(*values):\n    for one in values: print(one)\nshow(0, {argument})"
    failing = cell(printing("599"))
    assert answer(script, Symptom(prints="599"), failing).evidence.through_subject is is_through


def test_wrong_arguments_are_the_scripts_slip():
    error = Raised("TypeError", "zeros() takes 1 positional argument but 2 were given")
    failing = cell(replace(raising(), exception=error), subject_is_compiled=True)
    assert (
        answer("shop.zeros(3, 4)", Symptom(exception="TypeError"), failing).outcome == "unconfirmed"
    )


def test_a_right_release_confirms_even_an_assertion():
    failing, right = cell(raising("AssertionError")), cell(printing("", "pass"), shop="1.0")
    found = answer("assert shop.f()", Symptom(exception="AssertionError"), failing, right)
    assert (found.outcome, found.evidence.contrast) == ("reproduced", True)
    assert (found.claims[0].kind, found.claims[0].is_exact) == ("broke", False)
    assert found.claims[0].cells == (right.id, failing.id)


@pytest.mark.parametrize(("module", "kinds"), [("numpy", []), ("shop.cart", ["changed"])])
def test_a_release_that_lacks_another_package_has_not_changed(module, kinds):
    error = Raised("ModuleNotFoundError", f"No module named '{module}'")
    old = cell(Attempt(1, exception=error, outcome="error"), shop="1.0", subject_modules=("shop",))
    found = answer("shop.total()", KEY_ERROR, cell(raising(below=IN_SHOP)), old)
    assert [claim.kind for claim in found.claims] == kinds


def test_a_maintainers_case_is_its_own_report():
    assert answer("{}['x']", KEY_ERROR, cell(raising()), trusted=True).outcome == "reproduced"


def test_a_warning_that_became_another_has_only_changed():
    old = Attempt(0, warnings=(Raised("FutureWarning", "a"),), outcome="fail")
    new = Attempt(0, warnings=(Raised("UserWarning", "b"),), outcome="pass")
    found = answer("shop.f()", Symptom(warning="FutureWarning"), cell(old), cell(new, shop="1.2"))
    assert [(one.kind, one.outputs[1]) for one in found.claims] == [
        ("changed", "warns UserWarning: b")
    ]


def test_one_pass_of_a_flaky_bug_bears_no_claim():
    clean = printing("", "pass")
    flaky = cell(raising(below=IN_SHOP), clean, clean, verdict="flaky")
    assert not answer("shop.f()", KEY_ERROR, flaky, cell(clean, shop="1.0")).claims
    assert answer("shop.f()", KEY_ERROR, flaky, cell(*[clean] * 12, shop="1.0")).first("broke")


@pytest.mark.parametrize(
    ("result", "outcome"),
    [
        (cell(printing("600", "pass")), "not_reproduced"),
        (cell(replace(raising("TypeError", below=IN_SHOP), outcome="error")), "not_reproduced"),
        (cell(replace(raising("NameError"), outcome="error")), "needs_information"),
        (cell(verdict="unbuildable", transient=True, reason="HTTP 503"), "no_answer"),
        (cell(Attempt(1, problem="no network", needs_network=True)), "no_answer"),
    ],
)
def test_with_no_failure(result, outcome):
    assert answer("shop.f()", KEY_ERROR, result).outcome == outcome


def test_a_swapped_version_is_in_the_first_line():
    intake = Intake(case="bug", bug_id="", reported={"packages.shop": "1.0.9", "python": "3.11"})
    found = answer("shop.f()", KEY_ERROR, cell(raising(below=IN_SHOP)), intake=intake)
    assert "(the report has shop 1.0.9)" in next(answer_paragraphs(found, "shop"))
