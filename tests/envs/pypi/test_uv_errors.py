"""A failed resolution, from the real uv, crosses the back end's boundary as a typed conflict."""

import os
import sys

import pytest

from harness import api
from harness.api.assembly import open_engine
from harness.engine.options import EngineOptions
from harness.envs.backend import Variation
from harness.envs.conflict import Conflict


@pytest.mark.fast
@pytest.mark.parametrize(("requirement", "is_pin"), [("core==1.0", True), ("core<2", False)])
def test_a_conflict_says_who_asks_what(repro, index, monkeypatch, requirement, is_pin):
    index.add("core", "1.0")
    index.add("core", "2.0")
    index.add("vision", "1.0", requires=[requirement])
    index.add("bystander", "1.0")
    packages = {"core": "2.0", "vision": "1.0", "bystander": "1.0"}
    repro.case("", base={"python": sys.executable, "packages": packages})
    monkeypatch.setattr(os, "environ", repro.env)
    (cell,) = api.plan("bug", root=repro.root)

    with open_engine(EngineOptions(), repro.root) as engine, pytest.raises(Conflict) as raised:
        engine.resolve(cell, Variation(may_force=()))
    conflict = raised.value
    assert conflict.involved_among(packages) == ["core", "vision"]
    assert conflict.limits("vision", "core")
    assert not conflict.limits("core", "vision")
    assert conflict.pins("vision", "core") == is_pin
