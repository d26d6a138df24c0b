import sys

import pytest

from support.index import make_wheel, source_tree
from support.needs import need_wine


@pytest.fixture
def dated(index):
    index.add("app", "1.0", day="2020-03-01", requires=["dep", "more; extra == 'all'"])
    index.add("app", "2.0", day="2021-03-01", requires=["dep>=2"])
    index.add("app", "3.0rc1", day="2021-06-01")
    index.add("more", "1.0")
    for version, day in {
        "1.0": "2020-01-01",
        "1.1": "2020-03-02",
        "1.2": "2020-03-03",
        "2.0": "2021-01-01",
    }.items():
        index.add("dep", version, day=day)
    index.add("dep", "2.1", day="2021-02-01", yanked=True)
    return index


def versions(done, name):
    return [cell["installed"].get(name) for cell in done.cells]


@pytest.mark.parametrize("zone", ["UTC", "Pacific/Kiritimati"])
def test_dates(repro, dated, zone):
    repro.env["TZ"] = zone
    repro.case(
        base={"packages": {"app": "1.0"}},
        matrix=[{"as_of": [None, "2020-01-05", "2020-03-03", "today"]}],
    )
    done = repro.run()
    assert versions(done, "dep") == ["1.1", "1.0", "1.2", "2.0"]
    assert [cell["as_of"] for cell in done.cells[:3]] == ["2020-03-02", "2020-01-05", "2020-03-03"]


def test_the_date_comes_from_the_file_that_fits(repro, dated):
    dated.add("late", "1.0", day="2020-01-01", tag="cp27-none-any", requires=["dep"])
    dated.add("late", "1.0", day="2021-01-05", requires=["dep"])
    repro.case(base={"packages": {"late": "1.0"}})
    assert repro.run().cell["as_of"] == "2021-01-06"


def test_the_first_later_day_that_works(repro, dated):
    repro.case(base={"as_of": "2020-02-01", "packages": {"app": "2.0"}})
    cell = repro.run().cell
    assert (cell["as_of"], cell["installed"]["dep"], cell["forced"]) == ("2021-01-01", "2.0", [])


def test_pins_are_built_as_asked_with_a_note(repro, dated):
    repro.case(base={"packages": {"app": "2.0"}}, matrix=[{"packages": {"dep": ["1.0", "2.1"]}}])
    done = repro.run()
    assert versions(done, "dep") == ["1.0", "2.1"]
    assert [cell["notes"] for cell in done.cells] == [
        ["dep 1.0 is installed as asked, although app 2.0 declares dep>=2"],
        [],
    ]


def test_values(repro, dated):
    repro.case(
        base={"packages": {"app[all]": "1.0"}},
        matrix=[{"packages": {"app": ["1.0", "*", "latest", "<2", None]}}],
    )
    done = repro.run()
    assert versions(done, "app") == ["1.0", "2.0", "2.0", "1.0", None]
    assert versions(done, "more")[0] == "1.0"
    assert versions(repro.run("app=latest", "--pre"), "app") == ["3.0rc1"]
    assert [
        cell["axes"]["packages.dep"]
        for cell in repro("plan", "--json", "packages.dep=1.1..3").cells
    ] == [
        "1.1",
        "1.2",
        "2.0",
    ]


def test_latest_moves_an_inherited_python_up(repro, index):
    index.add("app", "1.0")
    index.add("app", "2.0", python=">=3.8")
    repro.case(
        base={"python": "3.6", "packages": {"app": "1.0"}},
        matrix=[{"subject": "latest"}, {"subject": "latest", "python": "3.7"}],
    )
    risen, held = repro.run().cells
    assert risen["python"].startswith("3.8.") and risen["installed"]["app"] == "2.0"
    assert held["verdict"] == "unbuildable" and "nearest that fit: 1.0" in held["reason"]


def test_constraints_hold_on_the_bases_date_only(repro, dated):
    base = {"as_of": "2020-06-01", "packages": {"app": "1.0"}}
    repro.case(
        base=base,
        constraints={"dep": "1.0", "more": "1.0"},
        matrix=[{}, {"as_of": "2021-01-02"}, {"packages": {"app": "2.0"}}],
    )
    done = repro.run()
    assert versions(done, "dep") == ["1.0", "2.0", "2.0"] and versions(done, "more") == [None] * 3
    repro.case(base=base, constraints={"dep": "0.9"})
    assert "constraint dep 0.9 is dropped" in repro.run().cell["notes"][0]


def test_pip_and_setuptools_are_those_of_the_day(repro, dated):
    for name in ("pip", "setuptools"):
        dated.add(name, "1.0")
        dated.add(name, "2.0", day="2022-01-01")
    repro.case(base={"packages": {"app": "1.0"}})
    assert repro.run().cell["installed"] == {
        "app": "1.0",
        "dep": "1.1",
        "pip": "1.0",
        "setuptools": "1.0",
    }


def test_what_cannot_be_built_says_what_can(repro, dated):
    dated.add("native", "1.0", tag="cp27-cp27mu-manylinux1_x86_64.macosx_10_9_x86_64.win_amd64")
    dated.add_source("native", "1.0", during_build="raise SystemExit('an hour of compiling')")
    dated.add("native", "2.0")
    blocks = [
        {"packages": {"app": ["1.5", "1.0"]}},
        {"packages": {"native": "1.0"}},
        {"packages": {"nothing": "*"}},
        {"python": "3.99"},
    ]
    repro.case(base={"packages": {"app": "1.0"}}, matrix=blocks)
    done = repro.run()
    assert (done.code, done.verdicts) == (
        1,
        ["unbuildable", "pass", "unbuildable", "unbuildable", "unbuildable"],
    )
    assert "does not exist; nearest that fit: 1.0, 2.0" in done.cells[0]["reason"]
    assert (
        "nearest that fit: 2.0" in done.cells[2]["reason"]
        and "build: [native]" in done.cells[2]["reason"]
    )
    assert "3.14" in done.cells[4]["reason"] and not any(cell["transient"] for cell in done.cells)
    repro.case(base={"packages": {"native": "1.0"}}, build=["native"])
    assert "an hour of compiling" in repro.run().cell["reason"]


@pytest.mark.parametrize("platform", [None, "windows"])
def test_a_dependency_that_has_only_a_source_archive(repro, dated, platform):
    need_wine() if platform else None
    dated.add("top", "1.0", day="2020-06-01", requires=["old"])
    dated.add_source("old", "1.0", requires=["dep"])
    repro.case(
        "import old, dep", base={"platform": platform, "python": "3.8", "packages": {"top": "1.0"}}
    )
    cell = repro.run().cell
    assert (cell["verdict"], cell["installed"]["dep"]) == ("pass", "1.2"), cell["reason"]


def test_compiled_code_is_built_for_the_host_only(repro, index):
    need_wine()
    index.add_source("native", "1.0", tag="py3-none-linux_x86_64")
    repro.case(
        base={"python": "3.8", "packages": {"native": "1.0"}},
        matrix=[{"platform": ["linux", "windows"]}],
    )
    assert repro.run().verdicts == ["pass", "unbuildable"]


def test_a_real_setup_py(repro):
    repro.use_real_index()
    repro.case(
        "import docopt, pkg_resources",
        base={"python": "3.8", "as_of": "2020-01-01", "packages": {"docopt": "0.6.2"}},
        matrix=[{"installer": ["uv", "pip"]}],
    )
    done = repro.run()
    assert done.verdicts == ["pass", "pass"] and versions(done, "pip") == ["19.3.1", "19.3.1"]


def test_wheels_folders_and_git_revisions(repro, dated):
    filename, data = make_wheel("app", "7.0", requires=["dep"])
    repro.write(f"cases/bug/{filename}", data)
    for path, content in source_tree("app", "8.0").items():
        repro.write(f"src/{path}", content)
    url, _ = repro.repository([source_tree("app", "9.0")])
    repro.case(
        "import app; print(app.VERSION)",
        matrix=[{"packages": {"app": [filename, "../../src", f"{url}@main"]}}],
    )
    done = repro.run()
    assert [repro.log(cell) for cell in done.cells] == ["7.0\n", "8.0\n", "9.0\n"], done.cells
    repro.write("src/during_build.py", "# edited")
    assert [cell["carried_from"] is None for cell in repro.run("--changed").cells] == [
        False,
        True,
        False,
    ]


@pytest.mark.parametrize(
    "axes",
    [{}, {"python": "3.6"}, {"platform": "windows", "python": "3.8"}, {"python": sys.executable}],
    ids=["host", "3.6", "wine", "path"],
)
def test_both_installers_give_the_same_packages(repro, axes):
    need_wine() if "platform" in axes else None
    repro.use_real_index()
    script = "import glob, os, six\nprint(open(glob.glob(os.path.dirname(six.__file__) + '/six-*/INSTALLER')[0]).read())"
    repro.case(
        script, base={**axes, "packages": {"six": "1.16.0"}}, matrix=[{"installer": ["uv", "pip"]}]
    )
    by_uv, by_pip = repro.run().cells
    assert [repro.log(cell).strip() for cell in (by_uv, by_pip)] == ["uv", "pip"]
    assert by_uv["installed"] == by_pip["installed"] and by_uv["lock"] != by_pip["lock"]


def test_an_extra_index_with_no_upload_times(repro, dated, make_index):
    private = make_index()
    private.is_json = False
    private.add("inhouse", "1.0", requires=["dep"])
    repro.case(
        "import inhouse",
        indexes=[private.url],
        base={"as_of": "2020-01-05", "packages": {"inhouse": "*"}},
    )
    cell = repro.run().cell
    assert (
        cell["installed"] == {"dep": "1.0", "inhouse": "1.0"} and "not dated" in cell["notes"][0]
    ), cell["reason"]


def test_replay_rebuilds_a_run_exactly(repro, dated):
    repro.use_own_store()
    repro.case(
        "import dep; assert dep.VERSION == '2.0'",
        base={"python": sys.executable, "packages": {"dep": "*"}},
    )
    first = repro.run().json
    dated.add("dep", "9.0", day="2022-01-01")
    repro.case("raise KeyError", base={"python": sys.executable})
    assert repro("cache", "prune", "--all", "--json").json["removed"] > 0
    again = repro.run("--replay", first["id"]).cell
    assert (again["verdict"], again["lock"]) == ("pass", first["cells"][0]["lock"])


def test_a_forced_pin_keeps_the_extras_that_others_ask_of_it(repro, index):
    index.add("app", "1.0", requires=["dep[fast]>=2"])
    index.add("dep", "1.0", requires=["engine; extra == 'fast'"])
    index.add("dep", "2.0", requires=["engine; extra == 'fast'"])
    index.add("engine", "1.0")
    repro.case("import engine", base={"packages": {"app": "1.0", "dep": "1.0"}})
    cell = repro.run().cell
    assert (cell["verdict"], cell["installed"]["dep"]) == ("pass", "1.0"), cell["reason"]


@pytest.mark.parametrize("as_of", ["2020-06-01", "today"])
def test_a_matrix_does_not_fetch_a_page_for_each_request(repro, index, as_of):
    for name in ("dep", "pip", "setuptools"):
        index.add(name, "1.0")
    for number in range(8):
        index.add("app", f"1.{number}", requires=["dep"])
    repro.case(base={"as_of": as_of}, matrix=[{"packages": {"app": "1.0..1.7"}}])
    assert repro.run("-j", "1").verdicts == ["pass"] * 8
    assert index.requests.count("/simple/dep/") <= 4


def test_kept_pages_hide_no_new_release(repro, index):
    for version in ("1.0", "2.0", "3.0"):
        index.add("app", version, requires=["dep"] if version != "1.0" else [])
    index.add("dep", "1.0")
    repro.case(base={"as_of": "2020-06-01", "packages": {"app": "2.0"}})
    assert versions(repro.run(), "dep") == ["1.0"]
    index.add("dep", "2.0")
    assert versions(repro.run("as_of=today", "app=1.0,2.0,3.0", "-j", "1"), "dep")[1:] == [
        "2.0",
        "2.0",
    ]
    repro.run("app=3.0")
    index.add("app", "4.0", day="2021-01-01")
    assert versions(repro.run("app=4.0"), "app") == ["4.0"]
