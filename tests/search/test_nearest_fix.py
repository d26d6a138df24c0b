"""The search for the nearest release that passes."""

import math

from hypothesis import given, strategies as st

from harness.search.explain.nearest_fix import FixSearch


@given(st.integers(1, 50), st.data())
def test_the_nearest_fix_is_found(size, data):
    fix = data.draw(st.integers(0, size))
    side = FixSearch([str(place) for place in range(size)])
    while (place := side.next()) is not None:
        side.known[place] = place < fix
    assert side.nearest_fix == (fix if fix < size else None)
    assert len(side.known) <= math.ceil(math.log2(size)) + 2
