"""Values of the conda axes, and free-threaded values of `python`."""

import pytest

from harness.model.case.conda_spec import parse_conda_spec, variant_of
from harness.model.case.expand import World, python_range
from harness.model.case.selector import Selector
from harness.model.case.values import clean_value


@pytest.mark.parametrize(
    ("typed", "spec"),
    [
        ("2.4.2", "x ==2.4.2"),
        ("==2025b", "x ==2025b"),
        ("2025.3.0 hac47afa_455", "x ==2025.3.0 hac47afa_455"),
        ("*=*mkl", "x * *mkl"),
        (">= 1.2, <2=py3*", "x >=1.2,<2 py3*"),
        ("1.2.*", "x 1.2.*"),
    ],
)
def test_a_value_becomes_a_match_spec(typed, spec):
    assert parse_conda_spec(clean_value("conda.x", typed)).match_spec("x") == spec


@pytest.mark.parametrize("typed", ["./folder", "other::1.0", "1.0[channel=other]", "new"])
def test_a_value_cannot_name_a_channel_or_a_path(typed):
    with pytest.raises(ValueError, match="is not a conda value"):
        clean_value("conda.x", typed)


@pytest.mark.parametrize(
    ("build", "variant"),
    [
        ("11_h5875eb1_mkl", "mkl"),
        ("py311h2e04523_0", ""),
        ("pyhd8ed1ab_1", ""),
        ("cpu_py36h63cae03_1", "cpu"),
    ],
)
def test_a_builds_variant(build, variant):
    assert variant_of(build) == variant


@pytest.mark.parametrize(
    ("ends", "values"),
    [
        (("3.12", "3.14"), "3.12 3.13 3.14"),
        (("3.13", ""), "3.13 3.14"),
        (("3.13t", ""), "3.13t 3.14t"),
        (("3.12", "3.14t"), "3.12 3.13 3.13t 3.14 3.14t"),
    ],
)
def test_a_range_takes_the_kinds_of_its_ends(ends, values):
    world = World("linux", "3.11", releases=None, newest_python=lambda: "3.14")
    assert python_range(*ends, world) == values.split()


@pytest.mark.parametrize(
    ("key", "test", "resolved", "matches"),
    [
        ("python", "3.13", "3.13.5t", False),
        ("python", "3.13t", "3.13.5t", True),
        ("python", "3.13t", "3.13.5", False),
        ("python", ">=3.13", "3.13.5t", True),
        ("python", "3.12..3.14", "3.13.5t", False),
        ("conda.libblas", "*=*mkl", "3.9.0=1_mkl", True),
        ("conda.libblas", "*=*mkl", "3.9.0=1_openblas", False),
        ("conda.libblas", "<3.10", "3.9.0=1_mkl", True),
    ],
)
def test_an_expectation(key, test, resolved, matches):
    assert Selector({key: (test,)}).matches({key: "*"}, resolved={key: resolved}) is matches
