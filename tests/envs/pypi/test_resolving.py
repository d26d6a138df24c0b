"""Which versions a cell gets, by its date, its pins and its constraints."""

import pytest


@pytest.mark.parametrize("zone", ["UTC", "Pacific/Kiritimati"])
def test_dates(repro, dated, zone):
    repro.env["TZ"] = zone
    repro.case(
        base={"packages": {"app": "1.0"}},
        matrix=[{"as_of": [None, "2020-01-05", "2020-03-03", "today"]}],
    )
    done = repro.run()
    assert done.versions("dep") == ["1.1", "1.0", "1.2", "2.0"]
    assert [cell["as_of"] for cell in done.cells[:3]] == ["2020-03-02", "2020-01-05", "2020-03-03"]


def test_the_date_comes_from_the_file_that_fits(repro, dated):
    dated.add("late", "1.0", day="2020-01-01", tag="cp27-none-any", requires=["dep"])
    dated.add("late", "1.0", day="2021-01-05", requires=["dep"])
    repro.case(base={"packages": {"late": "1.0"}})
    assert repro.run().cell["as_of"] == "2021-01-06"


def test_the_first_later_day_that_works(repro, dated):
    repro.case(base={"as_of": "2020-02-01", "packages": {"app": "2.0"}})
    cell = repro.run().cell
    assert cell["as_of"] == "2021-01-01"
    assert cell["installed"]["dep"] == "2.0"
    assert cell["forced"] == []


def test_pins_are_built_as_asked_with_a_note(repro, dated):
    repro.case(base={"packages": {"app": "2.0"}}, matrix=[{"packages": {"dep": ["1.0", "2.1"]}}])
    done = repro.run()
    assert done.versions("dep") == ["1.0", "2.1"]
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
    assert done.versions("app") == ["1.0", "2.0", "2.0", "1.0", None]
    assert done.versions("more")[0] == "1.0"
    assert repro.run("app=latest", "--pre").versions("app") == ["3.0rc1"]
    planned = repro("plan", "--json", "packages.dep=1.1..3").cells
    assert [cell["axes"]["packages.dep"] for cell in planned] == ["1.1", "1.2", "2.0"]


def test_constraints_hold_on_the_bases_date_only(repro, dated):
    base = {"as_of": "2020-06-01", "packages": {"app": "1.0"}}
    repro.case(
        base=base,
        constraints={"dep": "1.0", "more": "1.0"},
        matrix=[{}, {"as_of": "2021-01-02"}, {"packages": {"app": "2.0"}}],
    )
    done = repro.run()
    assert done.versions("dep") == ["1.0", "2.0", "2.0"]
    assert done.versions("more") == [None] * 3
    repro.case(base=base, constraints={"dep": "0.9"})
    assert "constraint dep 0.9 is dropped" in repro.run().cell["notes"][-1]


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
    dated.add("native", "1.0", tag="cp37-cp37m-manylinux1_x86_64.macosx_10_9_x86_64.win_amd64")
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
    assert done.code == 1
    assert done.verdicts == ["unbuildable", "pass", "unbuildable", "unbuildable", "unbuildable"]
    assert not any(cell["transient"] for cell in done.cells)

    no_release, _, no_wheel, _, no_python = done.cells
    assert "does not exist; nearest that fit: 1.0, 2.0" in no_release["reason"]
    assert "but has for 3.7; nearest that fit: 2.0" in no_wheel["reason"]
    assert "build: [native]" in no_wheel["reason"]
    assert "3.14" in no_python["reason"]

    repro.case(base={"packages": {"native": "1.0"}}, build=["native"])
    assert "an hour of compiling" in repro.run().cell["reason"]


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
    assert cell["installed"] == {"dep": "1.0", "inhouse": "1.0"}, cell["reason"]
    assert "not dated" in cell["notes"][-1]


def test_a_forced_pin_keeps_the_extras_that_others_ask_of_it(repro, index):
    index.add("app", "1.0", requires=["dep[fast]>=2"])
    index.add("dep", "1.0", requires=["engine; extra == 'fast'"])
    index.add("dep", "2.0", requires=["engine; extra == 'fast'"])
    index.add("engine", "1.0")
    repro.case("import engine", base={"packages": {"app": "1.0", "dep": "1.0"}})
    cell = repro.run().cell
    assert cell["verdict"] == "pass", cell["reason"]
    assert cell["installed"]["dep"] == "1.0"


def test_a_release_that_the_cases_own_index_got_a_moment_ago(repro, make_index):
    own = make_index()
    own.add("app", "1.0")
    repro.case(base={"packages": {"app": "*"}}, indexes=[own.url])
    assert repro.run().versions("app") == ["1.0"]
    own.add("app", "1.1")
    assert repro.run().versions("app") == ["1.1"]


def test_a_day_chooses_the_python_that_nobody_named(repro, index):
    index.add("app", "1.0", day="2019-01-01", python="<3.8")
    index.add("app", "2.0", day="2020-01-01")
    repro.case(
        base={"as_of": "2020-06-01", "packages": {"app": "*"}},
        matrix=[{}, {"packages": {"app": "1.0"}}, {"python": "3.9"}],
    )
    of_the_day, older, named = repro.run().cells
    assert of_the_day["python"].startswith("3.8.")
    assert of_the_day["as_of"] == "2020-06-01"
    assert "Python 3.8 is used" in of_the_day["notes"][0]
    assert older["python"].startswith("3.7.")
    assert named["python"].startswith("3.9.")
