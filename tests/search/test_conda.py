"""The searches move conda packages too."""

import pytest

SCRIPT = "import sys, toy\nassert open(sys.prefix + '/lib/blas.txt').read() == 'right'\n"


@pytest.fixture
def blas(repro, channel):
    """A library with no Python in it, of which one variant goes wrong from 2.0 on."""
    channel.add_module("toy", "1.0", depends=["toyblas"])
    channel.add("spare", "1")
    for version in ("1.0", "2.0", "3.0"):
        fast = "right" if version == "1.0" else "wrong"
        channel.add("toyblas", version, {"lib/blas.txt": fast}, build="fast_1")
        channel.add("toyblas", version, {"lib/blas.txt": "right"}, build="safe_0")
    conda = {"toy": "*", "toyblas": "3.0=fast_1", "spare": "*"}
    base = {"python": "3.11", "as_of": "today", "conda": conda}
    repro.case(SCRIPT, symptom={"exception": "AssertionError"}, base=base)


def test_a_bisect_keeps_to_the_variant_and_names_the_builds(repro, blas):
    (edge,) = repro("bisect", "bug", "conda.toyblas=..", "--json").json["edges"]
    assert (edge["before"], edge["after"]) == ("1.0", "2.0")
    assert edge["culprits"] == [
        {"axis": "conda.toyblas", "before": "1.0=fast_1", "after": "2.0=fast_1"}
    ]


def test_explain_names_a_build_of_a_library(repro, blas):
    (factor,) = repro("explain", "bug", "--json").json["factors"]
    assert factor["axis"] == "conda.toyblas"
    assert factor["passing"] == "3.0=safe_0"


def test_shrink_drops_conda_packages(repro, blas):
    shrunk = repro("shrink", "bug", "-o", "small.py", "--json").json
    assert "conda.spare" in shrunk["dropped"]
    assert "conda.toyblas" in shrunk["packages"]


def test_the_night_blames_a_rebuild(repro, channel):
    channel.add_module("toy", "1.0", depends=["toyblas"])
    channel.add("toyblas", "1.0", {"lib/blas.txt": "right"})
    repro.case(SCRIPT, base={"python": "3.11", "conda": {"toy": "*"}})
    repro.write("matrices/nightly.yaml", "matrix: [{name: the same}]")
    repro("nightly")
    channel.add("toyblas", "1.0", {"lib/blas.txt": "wrong"}, build="1")
    channel.add_module("toy", "1.1", depends=["toyblas"])

    (change,) = repro("nightly", "--json").json["changes"]

    assert change["culprits"] == [{"axis": "conda.toyblas", "before": "1.0=0", "after": "1.0=1"}]
