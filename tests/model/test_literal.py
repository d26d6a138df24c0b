import pytest
from hypothesis import given, strategies as st

from harness.model.case.symptom import search
from harness.model.text.literal import literal_pattern


@pytest.mark.parametrize(
    ("text", "output"),
    [
        ("4", "4"),
        ("4", "It is 4."),
        ("4", "[1,4]"),
        ("4", "wait...4"),
        ("4", "结果是4个"),
        ("4", "step-4"),
        ("-4", "x = -4"),
        ("array([4.5, nan])", "array([4.5,\n       nan])"),
        ("a.b (c)*", "a.b  (c)*"),
    ],
)
def test_found(text, output):
    assert search(literal_pattern(text), output)


@pytest.mark.parametrize(
    ("text", "output"),
    [
        ("4", "42 24 4.5 0.4 .4 -4 (-4) 4e5 1e-4 1e+4 x4 4_000"),
        ("4", ".4"),
        ("4.", "4.5"),
        (".5", "4.5"),
        ("-4", "1e-4"),
        ("nan", "banana"),
        ("größe", "größer"),
        ("a.c", "abc"),
        ("a b", "ab"),
    ],
)
def test_not_found(text, output):
    assert not search(literal_pattern(text), output)


@given(st.text(min_size=1).filter(lambda text: text.strip() and text.isprintable()))
def test_any_text_is_found_on_a_line_of_its_own(text):
    assert search(literal_pattern(text), f"before\n{text}\nafter")
