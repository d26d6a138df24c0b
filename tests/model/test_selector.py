import pytest

from harness.model.case.selector import Selector, clean_test

TYPED = {"python": "3.8", "packages.a": "*"}
RESOLVED = {"python": "3.8.20", "packages.a": "2.1", "packages.b": "1"}
SUBJECT = "a"


def matches(axis, test, resolved=RESOLVED):
    selector = Selector({axis: (test,)})
    return selector.matches(TYPED, SUBJECT, resolved)


def test_selectors_compare_what_was_resolved_or_what_was_typed():
    assert matches("python", "3.8")
    assert matches("python", "<=3.8")
    assert matches("subject", ">=2")
    assert matches("packages.c", None)
    assert not matches("python", "3.80")
    assert not matches("packages.c", "<9")
    assert not matches("packages.b", None)
    assert not matches("packages.a", ">=2", resolved=None)


def test_a_selector_with_spaces_around_it_is_checked_as_without():
    assert clean_test("python", " >=3.8 ") == ">=3.8"
    with pytest.raises(ValueError, match="not a version specifier"):
        clean_test("python", " <a/b")
