"""`repro bisect`, through the real command."""

import json
from operator import itemgetter

import pytest
from packaging.tags import platform_tags

from support.index import source_tree
from support.needs import axes_of
from support.project import REPOSITORY

HOST_TAG = next(platform_tags())
SYMPTOM = {"exception": "KeyError"}

CODE_BY_LETTER = {
    "g": "",
    "b": "raise KeyError('the bug')",
    "e": "raise OSError('something else')",
    "u": "",
}


def releases(index, pattern, name="lib", **wheel):
    """One release 1.N per letter, a day apart: good, bad, error, or unbuildable."""
    for number, letter in enumerate(pattern):
        day = f"2020-01-{number + 1:02}"
        tag = "cp27-none-any" if letter == "u" else "py3-none-any"
        index.add(name, f"1.{number}", CODE_BY_LETTER[letter], day=day, tag=tag, **wheel)


def edges(found):
    summary = itemgetter("change", "before", "after", "untested")
    return [summary(edge) for edge in found["edges"]]


def culprits(found):
    """A list of culprits for each edge."""
    summary = itemgetter("axis", "before", "after")
    lists = []
    for edge in found["edges"]:
        lists.append([summary(culprit) for culprit in edge["culprits"]])
    return lists


def test_one_bad_release_and_a_search_that_resumes(repro, index):
    releases(index, "gggggbgggggg")
    repro.case("import lib", base={"packages": {"lib": "1.5"}}, symptom=SYMPTOM)
    found = repro("bisect", "bug", "--json").json
    assert edges(found) == [("broke", "1.4", "1.5", []), ("fixed", "1.5", "1.6", [])]
    assert culprits(found)[0] == [("packages.lib", "1.4", "1.5")]
    assert found["probes"] <= 12

    remembered = {
        path: path.stat().st_mtime_ns for path in repro.store.glob("memory/results/[!.]*")
    }
    again = repro("bisect", "bug", "-j", "1")
    for path, written in remembered.items():
        assert path.stat().st_mtime_ns == written
    assert "installing" not in again.err
    assert "steps left" in again.err
    assert "last good: lib 1.4 (2020-01-05)" in again.out
    assert "first bad: lib 1.5" in again.out
    assert "lib/changes" in again.out
    assert "Repeat with: repro bisect bug" in again.out


def test_what_says_nothing_is_never_a_boundary(repro, index):
    releases(index, "ggeubbeee")
    repro.case("import lib", base={"packages": {"lib": "1.0"}}, symptom=SYMPTOM)
    found = repro("bisect", "bug", "lib=..", "--json").json
    assert edges(found) == [("broke", "1.1", "1.4", ["1.2", "1.3"])]
    assert found["untested"] == ["1.2", "1.3", "1.6", "1.7", "1.8"]


def test_a_long_stretch_of_one_other_exception_is_not_tried_release_by_release(repro, index):
    releases(index, "eeeeeeeebb")
    repro.case("import lib", base={"packages": {"lib": "1.9"}}, symptom=SYMPTOM)
    assert len(repro("bisect", "bug", "lib=..", "--json").json["verdicts"]) < 10


def test_all_finds_a_bug_that_came_twice_and_a_symptom_is_learnt(repro, index):
    releases(index, "gbgebb")
    repro.case("import lib", base={"packages": {"lib": "1.5"}})
    found = repro("bisect", "bug", "--all", "--json").json
    assert edges(found) == [
        ("broke", "1.0", "1.1", []),
        ("fixed", "1.1", "1.2", []),
        ("broke", "1.2", "1.4", ["1.3"]),
    ]
    assert "KeyError" in found["learnt_symptom"]


def test_no_answer_exits_1_and_a_bad_range_2(repro, index):
    releases(index, "ggg")
    repro.case("import lib", base={"packages": {"lib": "1.0"}})
    assert repro("bisect", "bug", "lib=..").code == 1
    assert repro("bisect", "bug", "lib=2..1").code == 2
    assert repro("bisect", "bug", "lbi=1..2").code == 2
    assert repro("bisect", "bug", "installer=a..b").code == 2


def test_blame_clears_the_bisected_package(repro, index):
    releases(index, "gggg", "app", requires=["lib", "other"])
    index.add("other", "1.0", day="2019-01-01")
    index.add("lib", "1.0", day="2019-01-01")
    index.add("other", "2.0", day="2020-01-04")
    index.add("lib", "2.0", "raise KeyError", day="2020-01-04")
    repro.case("import app, lib", base={"packages": {"app": "1.3"}}, symptom=SYMPTOM)
    found = repro("bisect", "bug", "--json").json
    assert edges(found) == [("broke", "1.1", "1.2", [])]
    assert culprits(found) == [[("packages.lib", "1.0", "2.0")]]


def test_dates_give_the_exact_day_and_two_culprits(repro, index):
    for name in "abc":
        index.add(name, "1.0", day="2019-01-01")
        index.add(name, "2.0", day="2020-07-19")
    script = "import a, b, c\nif a.VERSION == c.VERSION == '2.0': raise KeyError"
    repro.case(script, base={"packages": dict.fromkeys("abc", "*")}, symptom=SYMPTOM)
    found = repro("bisect", "bug", "as_of=2019-06-01..", "--json").json
    assert edges(found) == [("broke", "2020-07-18", "2020-07-19", [])]
    assert found["probes"] == 2
    assert culprits(found) == [[("packages.a", "1.0", "2.0"), ("packages.c", "1.0", "2.0")]]


def test_an_exact_pinner_moves_along_and_a_forbidden_pair_is_not_forced(repro, index):
    releases(index, "ggbbg")
    for number in range(5):
        index.add("vision", f"0.{number}", requires=[f"lib==1.{number}"])
    index.add("picky", "1.0", requires=["lib<1.4"])
    repro.case(
        "import lib, vision",
        base={"packages": {"lib": "1.3", "vision": "0.3", "picky": "1.0"}},
        symptom=SYMPTOM,
    )
    found = repro("bisect", "bug", "--json").json
    assert edges(found) == [("broke", "1.1", "1.2", [])]
    assert found["untested"] == ["1.4"]
    assert culprits(found) == [[("packages.lib", "1.1", "1.2"), ("packages.vision", "0.1", "0.2")]]


def test_what_only_had_to_move_is_no_culprit(repro, index):
    index.add("dep", "0.0", day="2020-01-01")
    index.add("lib", "1.0", day="2020-02-01", requires=["dep>=0"])
    index.add("dep", "1.0", day="2021-01-01")
    index.add("lib", "1.1", "raise KeyError", day="2021-02-01", requires=["dep>=1"])
    repro.case("import lib", base={"packages": {"lib": "1.1"}}, symptom=SYMPTOM)
    found = repro("bisect", "bug", "--json").json
    assert culprits(found) == [[("packages.lib", "1.0", "1.1")]]
    companions = found["edges"][0]["companions"]
    assert companions == [{"axis": "packages.dep", "before": "0.0", "after": "1.0"}]


def test_a_flaky_bug(repro, index, tmp_path):
    """It fails at every second attempt. A file holds the count, so this test has no sandbox."""
    for number in range(6):
        index.add("lib", f"1.{number}")
    script = f"""
        import lib
        with open({str(tmp_path)!r} + "/count" + lib.VERSION, "a") as file:
            file.write("x")
            if lib.VERSION >= "1.3" and file.tell() % 2 == 0:
                raise KeyError
    """
    repro.case(script, base={"packages": {"lib": "1.5"}}, symptom=SYMPTOM)
    found = repro("bisect", "bug", "--json", "--no-sandbox", "-j", "1").json
    assert edges(found) == [("broke", "1.2", "1.3", [])]
    assert 0.3 < found["failure_rate"] < 0.7
    assert found["confidence"] >= 0.99
    assert found["repeats"] >= 7
    attempts_of_last_good = len((tmp_path / "count1.2").read_text())
    assert attempts_of_last_good >= found["repeats"]


@pytest.mark.parametrize("axis", ["lib", "checkout"])
def test_commits(repro, axis):
    codes = ["", "", "", "raise KeyError", "raise KeyError", "raise KeyError"]
    if axis == "lib":
        trees = [source_tree("lib", "1.0", code=code) for code in codes]
    else:
        trees = [{"lib.py": code} for code in codes]
    url, commits = repro.repository(trees)
    repro.case("import lib", subject="lib", symptom=SYMPTOM)
    found = repro("bisect", "bug", f"{axis}={url}@{commits[0][:8]}..main", "--json").json
    assert edges(found) == [("broke", commits[2], commits[3], [])]
    assert culprits(found) == [[(found["axis"], commits[2], commits[3])]]


@pytest.mark.parametrize("runner", [pytest.param("wine", marks=pytest.mark.wine), "docker"])
def test_on_other_runners(repro, index, runner):
    releases(index, "gb")
    repro.case("import lib", base={**axes_of(runner), "packages": {"lib": "1.1"}}, symptom=SYMPTOM)
    found = repro("bisect", "bug", "--json").json
    assert edges(found) == [("broke", "1.0", "1.1", [])]
    assert found["runner"] == runner


@pytest.mark.parametrize(
    ("case", "span", "expected", "blamed", "untested"),
    [
        (
            "jinja2-markupsafe-soft-unicode",
            "as_of=2021-06-01..2023-06-01",
            ("2022-02-17", "2022-02-18"),
            "packages.markupsafe",
            [],
        ),
        ("joblib-py38-codetype", "python=3.7..3.10", ("3.7", "3.8"), "python", ["3.10"]),
    ],
)
@pytest.mark.slow
def test_real_regressions(repro, case, span, expected, blamed, untested):
    repro.use_real_index()
    found = json.loads(repro("bisect", REPOSITORY / "cases" / case, span, "--json").out)
    assert edges(found) == [("broke", *expected, [])]
    assert found["untested"] == untested
    assert [axis for axis, _, _ in culprits(found)[0]] == [blamed]


def test_the_repeat_line_keeps_every_option_that_bears_on_the_answer(repro, index):
    index.add("lib", "1.1")
    index.add("lib", "1.2rc1", "raise KeyError")
    index.add("lib", "1.2", "raise KeyError")
    repro.case("import lib", base={"packages": {"lib": "1.2"}}, symptom=SYMPTOM)
    options = ["--all", "--pre", "--repeat", "2", "--no-sandbox"]
    found = repro("bisect", "cases/bug", "--json", *options).json
    assert edges(found) == [("broke", "1.1", "1.2rc1", [])]
    assert found["command"].split() == ["repro", "bisect", "bug", *options]

    (repro.root / "cases/bug").rename(repro.root / "elsewhere")
    plain = repro("bisect", "./elsewhere").out
    assert "pre-releases between them, which --pre tries: 1.2rc1" in plain
    assert "Repeat with: repro bisect ./elsewhere" in plain


def test_a_yanked_release_that_brought_the_bug_is_named(repro, index):
    index.add("lib", "0.9", yanked=True)
    index.add("lib", "1.0")
    index.add("lib", "1.1", yanked=True)
    index.add("lib", "1.2", "raise KeyError", yanked=True)
    index.add("lib", "1.3", "raise KeyError")
    repro.case("import lib", base={"packages": {"lib": "1.3"}}, symptom=SYMPTOM)
    found = repro("bisect", "bug", "--json").json
    assert edges(found) == [("broke", "1.1", "1.2", [])]
    assert found["edges"][0]["yanked"] == ["1.1", "1.2"]
    assert "0.9" not in found["verdicts"]
    assert "first bad: lib 1.2 (2020-01-01, yanked)" in repro("bisect", "bug").out


def test_a_bug_that_only_a_yanked_release_has_is_found(repro, index):
    index.add("lib", "1.0")
    index.add("lib", "1.1", "raise KeyError", yanked=True)
    index.add("lib", "1.2")
    repro.case("import lib", base={"packages": {"lib": "1.2"}}, symptom=SYMPTOM)
    found = repro("bisect", "bug", "--json").json
    assert edges(found) == [("broke", "1.0", "1.1", []), ("fixed", "1.1", "1.2", [])]


def test_a_search_over_days_tests_the_yanked_release_that_no_day_has(repro, index):
    index.add("lib", "1.0", day="2020-01-01")
    index.add("lib", "1.1", "raise KeyError", day="2020-01-03", yanked=True)
    index.add("lib", "1.2", "raise KeyError", day="2020-01-05")
    repro.case("import lib", base={"packages": {"lib": "*"}}, symptom=SYMPTOM)
    found = repro("bisect", "bug", "as_of=2020-01-02..2020-01-06", "--json").json
    assert "lib 1.1, between 1.0 and 1.2, is yanked; it gives `fail`" in found["notes"]


def test_a_release_that_mostly_dies_in_another_way_is_not_the_last_good(repro, index, tmp_path):
    """1.1 is clean at every second attempt, the first included."""
    releases(index, "ggb")
    script = f"""
        import lib
        with open({str(tmp_path)!r} + "/count" + lib.VERSION, "a") as file:
            file.write("x")
            if lib.VERSION == "1.1" and file.tell() % 2 == 0:
                raise OSError
    """
    repro.case(script, base={"packages": {"lib": "1.2"}}, symptom=SYMPTOM)
    found = repro("bisect", "bug", "--json", "--no-sandbox", "-j", "1").json
    assert edges(found) == [("broke", "1.0", "1.2", ["1.1"])]
    assert found["reasons"] == {"1.1": "only 6 of 11 attempts were clean"}


def test_a_line_of_source_in_a_traceback_is_not_the_symptom(repro, index):
    index.add("lib", "1.0")
    for version, total in (("1.1", 3), ("1.2", 4), ("1.3", 4)):
        index.add("lib", version, f"TOTAL = {total}")
    script = "import lib\nprint('BUG' if lib.TOTAL != 3 else 'ok')"
    repro.case(script, base={"packages": {"lib": "1.3"}}, symptom={"output": "BUG"})
    found = repro("bisect", "bug", "--all", "--json").json
    assert edges(found) == [("broke", "1.1", "1.2", [])]
    assert found["verdicts"]["1.0"] == "error"


def test_the_release_before_the_failing_one_comes_first(repro, index):
    """Here the oldest fails as well, so halving would never find the one that passes."""
    releases(index, "bbbbbbbbbbgb")
    repro.case("import lib", base={"packages": {"lib": "1.11"}}, symptom=SYMPTOM)
    done = repro("bisect", "bug", "--json")
    assert edges(done.json) == [("broke", "1.10", "1.11", [])]
    assert done.json["probes"] == 2
    assert "found: broke between 1.10 and 1.11" in done.err


@pytest.mark.parametrize(
    ("last_good", "first_bad", "probes"), [("1.0.7", "1.1.0", 5), ("1.0.2", "1.0.3", 8)]
)
def test_the_first_release_of_a_series_is_suspected_first(
    repro, index, last_good, first_bad, probes
):
    for version in (f"1.{minor}.{patch}" for minor in range(2) for patch in range(8)):
        index.add("lib", version, "raise KeyError" if version >= first_bad else "")
    repro.case("import lib", base={"packages": {"lib": "1.1.7"}}, symptom=SYMPTOM)
    found = repro("bisect", "bug", "--json").json
    assert edges(found) == [("broke", last_good, first_bad, [])]
    assert found["probes"] == probes


def test_a_pass_in_a_stored_run_bounds_the_search(repro, index):
    releases(index, "bbbbbbbbgbbb")
    repro.case("import lib", base={"packages": {"lib": "1.11"}}, symptom=SYMPTOM)
    repro.run("bug", "lib=1.8")
    assert edges(repro("bisect", "bug", "--json").json) == [("broke", "1.8", "1.9", [])]


def test_an_open_range_compiles_nothing_older_than_the_first_wheel(repro, index):
    index.add_source("lib", "0.9")
    for version in ("1.0", "1.1"):
        index.add("lib", version, "raise KeyError", tag=f"py3-none-{HOST_TAG}")
    repro.case("import lib", base={"packages": {"lib": "1.1"}}, symptom=SYMPTOM)
    done = repro("bisect", "bug", "--json")
    assert "older than any wheel" in done.json["reasons"]["0.9"]
    assert "passing over 1 release" in done.err
    assert "unbuildable" not in done.err
    assert not any(path.endswith(".tar.gz") for path in index.requests)
    assert edges(repro("bisect", "bug", "lib=0.9..", "--json").json) == [
        ("broke", "0.9", "1.0", [])
    ]
