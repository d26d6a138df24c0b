"""The test for a slowdown, on seeded timings of a loaded machine."""

import random

import pytest

from harness.model.results.ratio import LEAST_ROUNDS, printed_seconds, ratio_of


def answer(seed, factor, limit, noise):
    """Looks after each round, as the engine does."""
    chance = random.Random(seed)

    def timed(seconds):
        stall = 5 if chance.random() < 0.1 else 1
        return seconds * chance.lognormvariate(0, noise) * stall

    times, references = [], []
    while len(times) < 40:
        times.append(timed(factor))
        references.append(timed(1))
        if len(times) >= LEAST_ROUNDS:
            reaches = ratio_of(times, references).reaches(limit)
            if reaches is not None:
                return reaches
    return None


@pytest.mark.parametrize("limit", [1.1, 3])
def test_equal_cells_never_reach_the_limit(limit):
    assert not any(answer(seed, 1, limit, noise=0.5) for seed in range(150))


def test_a_real_slowdown_is_found_and_a_smaller_one_is_cleared():
    assert {answer(seed, 10, 3, noise=0.2) for seed in range(100)} == {True}
    assert {answer(seed, 1.5, 3, noise=0.2) for seed in range(100)} == {False}


def test_only_whole_lines_give_a_time():
    assert printed_seconds("seconds: 1\r\nSeconds: 3e0\nmilliseconds: 900\n") == 2
    assert printed_seconds("it took seconds: 4 or so") is None
