"""Delta debugging."""

from hypothesis import given, strategies as st

from harness.search.ddmin import ddmin


def first_of(is_interesting):
    def first(candidates):
        for candidate in candidates:
            if is_interesting(candidate):
                return candidate
        return None

    return first


@given(st.integers(1, 40), st.data())
def test_the_minimiser_finds_the_needed_items(size, data):
    needed = data.draw(st.sets(st.integers(0, size - 1)))
    assert set(ddmin(range(size), first_of(needed.issubset), may_be_empty=True)) == needed


@given(st.sets(st.frozensets(st.integers(0, 6), min_size=1), max_size=30))
def test_the_minimiser_leaves_nothing_that_could_go(interesting):
    interesting.add(frozenset(range(7)))
    first = first_of(lambda items: frozenset(items) in interesting)
    kept = frozenset(ddmin(range(7), first))
    assert kept in interesting
    for item in kept:
        assert kept - {item} not in interesting
