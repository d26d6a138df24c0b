"""`repro check` and `repro doctor`, on this repository and this machine."""

import os

import pytest

from support.project import REPOSITORY

pytestmark = pytest.mark.skipif(
    os.name == "nt", reason="they look for programs where Unix has them"
)


def test_the_workspace_is_in_order(repro):
    assert repro("check", "--root", REPOSITORY).code == 0
    assert set(repro("doctor", "--json").json["checks"]) >= {"sandbox", "windows", "docker", "gpu"}
