"""Group testing, checked against moving each package alone, in seeded random worlds."""

import itertools
from dataclasses import dataclass

import pytest
from hypothesis import given, strategies as st

from harness.search.explain.group_testing import GroupResult, Sweep, separating_groups
from harness.search.explain.nearest_fix import FixSearch


@dataclass
class World:
    """A set of moves is given as each package's first place that has the effect."""

    sizes: dict
    fixes: dict  # any one of them
    joint_fix: dict  # all of them
    brings_it_back: dict
    breaks: dict
    names_the_breaker: bool

    def test(self, group):
        def among(moves):
            return [name for name in moves if group.get(name, -1) >= moves[name]]

        if broken := among(self.breaks):
            return GroupResult(None, broken if self.names_the_breaker else ())
        is_fixed = among(self.fixes) or 0 < len(self.joint_fix) == len(among(self.joint_fix))
        return GroupResult(bool(among(self.brings_it_back)) or not is_fixed)

    def sides(self):
        return {name: FixSearch(range(size)) for name, size in self.sizes.items()}


@st.composite
def worlds(draw, most_that_bring_it_back):
    sizes = {f"p{n}": draw(st.integers(1, 9)) for n in range(draw(st.integers(2, 25)))}

    def moves(least, most):
        names = draw(st.sets(st.sampled_from(sorted(sizes)), min_size=least, max_size=most))
        return {name: draw(st.integers(0, sizes[name] - 1)) for name in sorted(names)}

    return World(
        sizes,
        fixes=moves(0, 2),
        joint_fix=moves(2, 2) if draw(st.booleans()) else {},
        brings_it_back=moves(0, most_that_bring_it_back),
        breaks=moves(0, 4),
        names_the_breaker=draw(st.booleans()),
    )


def one_by_one(world):
    sides = world.sides()
    for name, side in sides.items():
        while side.nearest_fix is None and (place := side.next()) is not None:
            side.known[place] = world.test({name: place}).shows_bug
    return sides


@given(worlds(most_that_bring_it_back=1))
def test_a_thorough_sweep_learns_what_single_moves_would(world):
    sides = world.sides()
    Sweep(sides, world.test, thorough=True).run()
    assert sides == one_by_one(world)


@given(worlds(most_that_bring_it_back=3))
def test_a_quick_sweep_is_right_wherever_it_has_no_doubt(world):
    sides = world.sides()
    Sweep(sides, world.test, thorough=False).run()
    for name, side in sides.items():
        assert side.nearest_fix not in side.doubtful
        for place in filter(side.is_sure, side.known):
            assert side.known[place] == world.test({name: place}).shows_bug


@given(worlds(most_that_bring_it_back=0))
def test_a_quick_sweep_finds_each_fix_that_nothing_hides(world):
    sides = world.sides()
    Sweep(sides, world.test, thorough=False).run()
    for name, alone in one_by_one(world).items():
        assert sides[name].nearest_fix == alone.nearest_fix


@pytest.mark.parametrize(("thorough", "most_tests"), [(False, 2), (True, 12)])
def test_twenty_innocent_packages_take_few_tests(thorough, most_tests):
    tested = []

    def test(group):
        tested.append(group)
        return GroupResult(True)

    Sweep({f"p{n}": FixSearch(range(9)) for n in range(20)}, test, thorough=thorough).run()
    assert len(tested) == most_tests


@pytest.mark.parametrize("size", [1, 4, 5, 7, 20, 21, 40])
def test_any_name_is_once_without_any_other(size):
    names = [f"p{n}" for n in range(size)]
    groups = separating_groups(names)
    assert set().union(*groups) == set(names)
    for one, other in itertools.permutations(names, 2):
        assert any(one in group and other not in group for group in groups)
