"""The bisection, checked against a linear scan."""

import itertools
import math
import random

import pytest
from hypothesis import given, strategies as st

from harness.model.results.flakiness import Rate
from harness.search.bisect import algorithm

EVIDENCE = st.lists(st.sampled_from([True, False, None]), min_size=1, max_size=40)


def follow(line, **options):
    """Search a line of evidence to the end, and give what was learnt."""
    known = {}
    while (point := algorithm.next_point(len(line), known, **options)) is not None:
        known[point] = line[point]
    return known


def scan(line):
    """The gaps that a look at every point finds."""
    testable = [place for place, fails in enumerate(line) if fails is not None]
    gaps = []
    for before, after in itertools.pairwise(testable):
        if line[before] != line[after]:
            gaps.append(algorithm.Gap(before, after, broke=line[after]))
    return gaps


@given(EVIDENCE)
def test_all_equals_a_linear_scan(line):
    assert algorithm.gaps(follow(line, everything=True)) == scan(line)


@given(EVIDENCE, st.data())
def test_every_edge_is_real_and_a_failure_is_never_missed(line, data):
    places = st.integers(0, len(line) - 1)
    first = data.draw(st.lists(places, max_size=4))
    known = follow(line, first=first, leaps=sorted(data.draw(st.sets(places))))
    assert set(algorithm.gaps(known)) <= set(scan(line))
    assert any(known.values()) == any(line)


@given(st.integers(1, 60), st.data())
def test_one_window_is_found_whole_among_untestable_points(size, data):
    places = st.integers(0, size - 1)
    first, last = sorted(data.draw(st.tuples(places, places)))
    line = [first <= place <= last for place in range(size)]
    for untestable in data.draw(st.sets(places)):
        line[untestable] = None
    leaps = sorted(data.draw(st.sets(places)))
    assert algorithm.gaps(follow(line, leaps=leaps)) == scan(line)


def test_each_edge_takes_at_most_log_n_plus_two_probes():
    for size in range(2, 35):
        tries_per_edge = math.ceil(math.log2(size)) + 2
        for first, start, last in itertools.combinations_with_replacement(range(size), 3):
            line = [first <= place <= last for place in range(size)]
            edges = scan(line)
            known = follow(line, first=[start])
            assert algorithm.gaps(known) == edges
            assert len(known) <= max(1, len(edges)) * tries_per_edge, (size, first, start, last)


@pytest.mark.parametrize(
    ("first_bad", "probes"),
    [
        (16, [63, 0, 32, 16, 15]),
        (48, [63, 0, 32, 48, 47]),
        (20, [63, 0, 32, 16, 31, 23, 19, 21, 20]),
    ],
)
def test_leaps_come_first_and_cost_one_probe_where_the_edge_is_elsewhere(first_bad, probes):
    line = [place >= first_bad for place in range(64)]
    assert list(follow(line, leaps=[16, 32, 48])) == probes


def test_the_outcome_that_leaves_more_leaps_is_the_likelier():
    known = {0: False, 9: True}
    assert algorithm.likelier_first(5, known, leaps=[5])[0][5] is True
    assert algorithm.likelier_first(5, known, leaps=[5, 7, 8])[0][5] is False


@pytest.mark.parametrize("chance", [0.2, 0.5, 0.9])
def test_with_the_repeats_that_its_rate_needs_a_flaky_bugs_edges_are_found(chance):
    """Each of a search's passes is wrong once in a hundred times at most."""
    dice = random.Random(0)
    right = 0
    for _ in range(100):
        first, start, last = sorted(dice.choices(range(60), k=3))
        line = [first <= place <= last for place in range(60)]
        failures = sum(dice.random() < chance for _ in range(20))
        repeats = Rate(min(19, max(1, failures)), 20).repeats
        seen = [bad and any(dice.random() < chance for _ in range(repeats)) for bad in line]
        right += algorithm.gaps(follow(seen, first=[start])) == scan(line)
    assert right >= 95


@given(st.integers(3, 200), st.data())
def test_choosing_by_cost_takes_no_more_steps(size, data):
    edge = data.draw(st.integers(1, size - 1))
    edits = data.draw(st.lists(st.integers(0, 3), min_size=size, max_size=size))
    work = list(itertools.accumulate(edits))
    known = {0: False, size - 1: True}
    while (point := algorithm.next_in_a_gap(known)) is not None:
        point = algorithm.cheapest(point, known, work)
        known[point] = point >= edge
    assert algorithm.gaps(known)[0].after == edge
    assert len(known) - 2 <= (size - 2).bit_length()


def test_a_commit_with_the_compiled_files_of_a_tried_one_is_preferred():
    work = [0, 0, 0, 0, 0, 1, 1, 2, 3, 4, 5]
    assert algorithm.cheapest(5, {0: False, 10: True}, work) == 4


@given(st.integers(2, 100), st.data())
def test_sparing_the_far_end_finds_the_same_edge(size, data):
    edge = data.draw(st.integers(0, size - 1))
    known = {size - 1: True}
    while (point := algorithm.next_point(size, known)) is not None:
        point = algorithm.short_of_the_end(point, size, known)
        assert point not in known
        known[point] = point >= edge
    assert [gap.after for gap in algorithm.gaps(known)] == [edge] * bool(edge)
    assert (0 in known) == (edge <= 1)


@pytest.mark.parametrize(
    ("known", "reasons", "added"),
    [
        ({0: None, 4: None, 7: True}, {0: "a", 4: "a"}, {1, 2, 3}),
        ({0: None, 2: None, 7: True}, {0: "a", 2: "a"}, set()),
        ({0: None, 4: None, 7: True}, {0: "a", 4: "b"}, set()),
        ({0: False, 1: None, 5: None, 7: True}, {1: "a", 5: "a"}, set()),
        ({0: None, 4: None, 7: False}, {0: "a", 4: "a"}, set()),
    ],
    ids=["the same error", "a short stretch", "two errors", "inside an edge", "no failure yet"],
)
def test_only_outer_points_between_like_errors_are_passed_over(known, reasons, added):
    assert algorithm.with_hopeless(known, reasons).keys() - known.keys() == added
