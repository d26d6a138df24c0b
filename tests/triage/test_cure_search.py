"""The search for the nearest release that passes."""

import math

from hypothesis import given
from hypothesis import strategies as st

from harness.triage.cure_search import CureSearch


@given(st.integers(1, 50), st.data())
def test_the_nearest_cure_is_found(size, data):
    cure = data.draw(st.integers(0, size))
    side = CureSearch([str(place) for place in range(size)])
    while (place := side.next()) is not None:
        side.known[place] = place < cure
    assert side.nearest_cure == (cure if cure < size else None)
    assert len(side.known) <= math.ceil(math.log2(size)) + 2
