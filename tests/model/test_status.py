import pytest
from hypothesis import given, strategies as st

from harness.model.results.status import parse_exit_code, parse_signal


@given(st.integers(0, 2**32 - 1))
def test_every_spelling_of_an_exit_code_is_equal(code):
    signed = code - 2**32 if code >= 2**31 else code
    assert parse_exit_code(str(code)) == code
    assert parse_exit_code(str(signed)) == code
    assert parse_exit_code(hex(code)) == code
    assert parse_exit_code(f"0X{code:08X}") == code


@pytest.mark.parametrize("text", ["SIGSEGV", "segv", "11", "-11"])
def test_every_spelling_of_a_signal_is_equal(text):
    assert parse_signal(text) == "SIGSEGV"
