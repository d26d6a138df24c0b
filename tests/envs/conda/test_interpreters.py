"""Which interpreter a cell gets."""

from contextlib import closing

from harness.envs.conda.interpreters import Interpreters
from harness.envs.conda.tool import Rattler
from harness.model.results.lock import Target
from harness.store.core import Store
from harness.system import machine
from harness.system.settings.merged import read_user_settings


def test_latest_moves_an_inherited_python_up(repro, index):
    index.add("app", "1.0")
    index.add("app", "2.0", python=">=3.8")
    repro.case(
        base={"python": "3.6", "packages": {"app": "1.0"}},
        matrix=[{"subject": "latest"}, {"subject": "latest", "python": "3.7"}],
    )
    risen, held = repro.run().cells
    assert risen["python"].startswith("3.8.")
    assert risen["installed"]["app"] == "2.0"
    assert held["verdict"] == "unbuildable"
    assert "nearest that fit: 1.0" in held["reason"]


def test_apple_silicon_builds_for_an_old_python_with_the_intel_one(store, monkeypatch):
    monkeypatch.setattr(machine, "host", lambda: Target("macos", "aarch64"))
    linux = Target("linux", "x86_64", "2.31")
    with closing(Store(store, ("pythons",))) as opened:
        interpreters = Interpreters(opened, Rattler(opened, read_user_settings().access))
        old, old_host = interpreters.host_twin(interpreters.choose("3.7", linux), linux)
        _, new_host = interpreters.host_twin(interpreters.choose("3.11", linux), linux)
    assert old.minor == "3.7"
    assert old_host == Target("macos", "x86_64")
    assert new_host == Target("macos", "aarch64")
