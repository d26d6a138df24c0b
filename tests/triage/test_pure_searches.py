"""The searches against a linear scan."""

import itertools
import math

from hypothesis import given
from hypothesis import strategies as st

from harness.triage import search
from harness.triage.cutting import Source
from harness.triage.flakiness import Rate
from harness.triage.minimise import minimise
from harness.triage.cure_search import CureSearch

EVIDENCE = st.lists(st.sampled_from([True, False, None]), min_size=1, max_size=40)


def follow(size, probe, **terms):
    known = {}
    while (point := search.next_point(size, known, **terms)) is not None:
        known[point] = probe(point)
    return known


def first_of(holds):
    return lambda candidates: next(
        (candidate for candidate in candidates if holds(candidate)), None
    )


def scan(line):
    points = [(place, fails) for place, fails in enumerate(line) if fails is not None]
    return [
        search.Gap(a, b, after)
        for (a, before), (b, after) in itertools.pairwise(points)
        if before != after
    ]


@given(EVIDENCE)
def test_all_equals_a_linear_scan(line):
    assert search.gaps(follow(len(line), line.__getitem__, everything=True)) == scan(line)


@given(EVIDENCE, st.data())
def test_every_edge_is_real_and_a_failure_is_never_missed(line, data):
    known = follow(
        len(line), line.__getitem__, start=data.draw(st.none() | st.integers(0, len(line) - 1))
    )
    assert set(search.gaps(known)) <= set(scan(line))
    assert any(known.values()) == any(line)


@given(st.integers(1, 60), st.data())
def test_one_window_is_found_whole_among_untestable_points(size, data):
    first, last = sorted(data.draw(st.tuples(st.integers(0, size - 1), st.integers(0, size - 1))))
    silent = data.draw(st.sets(st.integers(0, size - 1)))
    line = [None if place in silent else first <= place <= last for place in range(size)]
    assert search.gaps(follow(size, line.__getitem__)) == scan(line)


def test_each_edge_takes_at_most_log_n_plus_two_probes():
    for size in range(2, 35):
        for first, start, last in itertools.combinations_with_replacement(range(size), 3):
            line = [first <= place <= last for place in range(size)]
            known = follow(size, line.__getitem__, start=start)
            assert search.gaps(known) == scan(line)
            assert len(known) <= max(1, len(scan(line))) * (math.ceil(math.log2(size)) + 2), (
                size,
                first,
                start,
                last,
            )


@given(st.integers(1, 40), st.data())
def test_the_minimiser_finds_the_needed_items(size, data):
    needed = data.draw(st.sets(st.integers(0, size - 1)))
    assert set(minimise(range(size), first_of(needed.issubset), may_be_empty=True)) == needed


@given(st.sets(st.frozensets(st.integers(0, 6), min_size=1), max_size=30))
def test_the_minimiser_leaves_nothing_that_could_go(holding):
    holding.add(frozenset(range(7)))
    kept = frozenset(minimise(range(7), first_of(lambda items: frozenset(items) in holding)))
    assert kept in holding and not any(kept - {item} in holding for item in kept)


@given(st.integers(1, 50), st.data())
def test_probing_finds_the_nearest_cure(size, data):
    cure = data.draw(st.integers(0, size))
    side = CureSearch([str(place) for place in range(size)])
    while (place := side.next()) is not None:
        side.known[place] = place < cure
    assert side.nearest_cure == (cure if cure < size else None)
    assert len(side.known) <= math.ceil(math.log2(size)) + 2


@given(st.integers(3, 19))
def test_a_flaky_pass_is_repeated_until_luck_is_unlikely(failures):
    rate = Rate(failures, 20)
    assert (1 - failures / 20) ** rate.repeats < 0.01 <= rate.confidence(1) - 0.98


def test_cutting_takes_the_users_of_a_name_with_it():
    source = Source("import a, b\nx = a.f()\nif x:\n    print(b)\ny = 1  # why\n")
    assert source.cut({1}) == "import a, b\ny = 1\n"
    assert source.cut({4}, {2}) == "import a, b\nx = a.f()\nprint(b)\n"


def test_the_first_guess_keeps_what_changes_a_needed_value():
    source = Source(
        "import a\nmodel = a.M()\nother = a.M()\nother.fit()\nmodel.fit()\na.log()\nmodel.predict()\n"
    )
    assert source.needed_by(["model.predict()"]) == {0, 1, 6}
    assert source.needed_by(["model.predict()"], with_effects=True) == {0, 1, 4, 6}
