"""Cells with conda packages: what they get, and what a script sees."""

import json

import pytest

from support.needs import RUNNERS, axes_of
from support.project import eventually

REPORT = "import toy; print(toy.VERSION, getattr(toy, 'ORIGIN', 'index'))"


def test_versions_builds_ranges_and_days(repro, channel):
    channel.add_module("toy", "1.0", build="fast_0")
    channel.add_module("toy", "1.0", build="safe_1")
    channel.add_module("toy", "1.0.1", build="safe_0", day="2025-02-01")
    channel.add_module("toy", "2.0", build="safe_0", day="2025-06-01")
    channel.add_module("toy", "3.0rc1", build="safe_0", day="2025-07-01")
    repro.case(
        base={"python": "3.11", "as_of": "today"},
        matrix=[
            {"conda": {"toy": ["1.0..1.5", "*=fast*", "latest"]}},
            {"conda": {"toy": ["*", "2.0"]}, "as_of": "2025-03-01"},
        ],
    )

    cells = repro.run().cells

    builds = [cell["conda"]["toy"] for cell in cells]
    assert builds[:4] == ["1.0=safe_1", "1.0.1=safe_0", "1.0=fast_0", "2.0=safe_0"]
    assert builds[4:] == ["1.0.1=safe_0", "2.0=safe_0"]  # a pin is exempt from the day
    assert {cell["verdict"] for cell in cells} == {"pass"}


def test_wheels_go_on_top_as_with_pip(repro, channel, index):
    channel.add_module("toy", "1.0")
    index.add("toy", "2.0")
    index.add("app", "1.0", requires=["toy"])
    index.add("app", "2.0", requires=["toy>=2"])
    repro.case(
        REPORT,
        base={"python": "3.11", "as_of": "today", "conda": {"toy": "1.0"}},
        matrix=[{"packages": {"app": ["1.0", "2.0"]}}, {"packages": {"app": "2.0", "toy": "1.0"}}],
    )

    kept, replaced, pinned = repro.run().cells

    assert repro.log(kept).split() == ["1.0", "conda"]
    assert repro.log(pinned).split() == ["1.0", "conda"]
    assert pinned["forced"] == ["toy"]
    assert kept["imported"] == ["conda.toy"]
    assert repro.log(replaced).split() == ["2.0", "index"]
    assert replaced["notes"] == ["toy 2.0 from the index replaces conda's toy 1.0, as pip would"]


@pytest.mark.parametrize("installer", ["uv", "pip"])
def test_a_wheels_program_runs_on_condas_python(repro, channel, index, installer):
    channel.add_module("toy", "1.0")
    index.add("app", "1.0", "def main():\n    import toy", scripts="app = app:main")
    base = {"python": "3.11", "as_of": "today", "installer": installer}
    repro.case(command=["app"], base=base | {"conda": {"toy": "*"}, "packages": {"app": "*"}})
    assert repro.run().verdicts == ["pass"]


@pytest.mark.parametrize("runner", RUNNERS)
def test_an_attempt_is_activated_and_no_link_script_runs(repro, channel, runner, tmp_path):
    mark = tmp_path / "mark"
    channel.add_module("toy", "1.0", depends=["shim"])
    files = {
        "etc/conda/activate.d/shim.sh": f'export SHIM="$CONDA_PREFIX"; touch "{mark}"',
        "etc/conda/activate.d/shim.bat": "set SHIM=%CONDA_PREFIX%",
        "etc/conda/env_vars.d/shim.json": json.dumps({"PLAIN": "yes", "OWN": "conda's"}),
        "bin/.shim-post-link.sh": f'touch "{mark}"',
    }
    channel.add("shim", "1", files)
    script = """
        import os, ssl, sys, toy
        assert os.environ["SHIM"] == sys.prefix
        assert os.environ["PLAIN"] == "yes"
        assert os.environ["OWN"] == "the cell's"
    """
    base = {"python": "3.11", **axes_of(runner), "conda": {"toy": "*"}}
    repro.case(script, base=base | {"env": {"OWN": "the cell's"}})

    cell = repro.run().cell

    assert cell["verdict"] == "pass", cell["reason"]
    assert "the post-link script of conda's shim was not run" in cell["notes"]
    assert not mark.exists()


def test_a_conflict_is_a_fact_and_an_outage_is_not(repro, channel):
    channel.add_module("toy", "1.0", depends=["shim >=2"])
    channel.add("shim", "1")
    repro.case(base={"python": "3.11"}, matrix=[{"conda": {"toy": ["*", "9"]}}])

    conflict, missing = repro.run().cells
    channel.server.faults.append(("", 500, 1000))
    outage = repro.run("conda.shim=*").cell

    assert conflict["verdict"] == "unbuildable"
    assert "shim >=2" in conflict["reason"]
    assert not conflict["transient"]
    assert "the newest that fit: 1.0" in missing["reason"]
    assert outage["transient"]


def test_a_lock_names_no_mirror_and_replays_on_another(repro, channel):
    channel.add_module("toy", "1.0")
    repro.write("../condarc", f"mirrored_channels: {{lab: ['{channel.url}']}}")
    repro.case(REPORT, channels=["lab"], base={"python": "3.11", "conda": {"toy": "*"}})
    first = repro.run().cell
    lock = (repro.last_run / "locks" / f"{first['lock']}.json").read_text()
    channel.add_module("toy", "2.0")

    again = repro.run("--replay", "latest").cell

    assert "://" not in lock
    assert '"channel": "lab"' in lock
    assert again["conda"]["toy"] == "1.0=0"


def test_an_edit_reaches_no_other_environment_and_a_prune_frees_the_cache(repro, channel):
    repro.use_own_store()
    channel.add_module("toy", "1.0")
    channel.add("shim", "1")
    repro.case(REPORT, base={"python": "3.11", "conda": {"toy": "*"}})
    repro.run()
    (module,) = repro.store.glob("envs/*/lib/python3.11/site-packages/toy/__init__.py")
    module.write_text(module.read_text().replace("1.0", "6.6"))

    other = repro.run("conda.shim=1").cell
    assert repro.log(other).endswith("1.0 conda\n")
    assert repro.log(repro.run().cell) == "1.0 conda\n"

    repro("cache", "prune", "--max-size", "1KB")
    assert not [path for path in repro.store.glob("conda/*") if path.is_dir()]


def test_a_kill_during_the_install_leaves_nothing_that_is_used(repro, channel):
    channel.add_module("toy", "1.0")
    channel.server.faults.append(("toy-1.0", "slow", 1))
    repro.case(REPORT, base={"python": "3.11", "conda": {"toy": "*"}})
    with repro.start("run") as killed:
        eventually(lambda: any("toy-1.0" in path for path in channel.server.requests))
        killed.kill()

    assert repro.log(repro.run().cell) == "1.0 conda\n"


def test_a_free_threaded_python_gets_its_own_wheels_and_noarch_packages(repro, channel, index):
    channel.add_module("toy", "1.0")
    for abi in ("cp313", "cp313t", "abi3"):
        index.add("app", "1.0", f"ABI = {abi!r}", tag=f"cp313-{abi}-manylinux_2_17_x86_64")
    repro.case(
        """
        import app, os, sys
        print(app.ABI, sys._is_gil_enabled())
        if "CONDA_PREFIX" in os.environ:
            import toy
        """,
        base={"platform": "linux", "packages": {"app": "*"}},
        matrix=[{"python": ["3.13", "3.13t"]}, {"python": "3.13t", "conda": {"toy": "*"}}],
    )

    cells = repro.run().cells

    assert list(map(repro.log, cells)) == ["cp313 True\n", "cp313t False\n", "cp313t False\n"]
    assert cells[1]["python"].endswith("t")


def test_a_package_that_turns_the_gil_back_on_gets_a_note(repro):
    repro.use_real_index()
    repro.case(
        "import markupsafe",
        build=["markupsafe"],
        base={"python": "3.13t", "as_of": "2025-06-01", "packages": {"markupsafe": "2.1.5"}},
        matrix=[{"env": {"PYTHONWARNINGS": ["default", "ignore"]}}, {"env": {"PYTHON_GIL": "0"}}],
    )

    warned, silenced, held_off = repro.run().cells

    assert warned["notes"][0].startswith("markupsafe turns the GIL back on")
    assert "turns the GIL back on" in silenced["notes"][0]
    assert held_off["notes"] == []


def test_a_source_is_built_with_condas_libraries(repro, index):
    check = "assert os.path.exists(os.environ['CPATH'] + '/zlib.h')"
    index.add_source("app", "1.0", during_build=check)
    repro.case("import app", base={"conda": {"zlib": "*"}, "packages": {"app": "1.0"}})
    assert repro.run("bug").verdicts == ["pass"]
