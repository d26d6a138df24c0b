"""How often a flaky bug's pass is repeated."""

from hypothesis import given, strategies as st

from harness.model.results.flakiness import Rate


@given(st.integers(3, 19))
def test_a_flaky_pass_is_repeated_until_luck_is_unlikely(failures):
    rate = Rate(failures, 20)
    lucky_attempt = 1 - failures / 20
    assert lucky_attempt**rate.repeats < 0.01
    assert rate.confidence(1) >= 0.99
