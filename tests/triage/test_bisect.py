import json

import pytest

from support.index import source_tree
from support.needs import axes_of
from support.project import REPOSITORY

SYMPTOM = {"exception": "KeyError"}


def releases(index, pattern, name="lib", **wheel):
    """One release 1.N per letter: good, bad, error, or unbuildable."""
    for number, letter in enumerate(pattern):
        code = {
            "g": "",
            "b": "raise KeyError('the bug')",
            "e": "raise OSError('something else')",
            "u": "",
        }[letter]
        tag = "cp27-none-any" if letter == "u" else "py3-none-any"
        index.add(name, f"1.{number}", code, day=f"2020-01-{number + 1:02}", tag=tag, **wheel)


def edges(found):
    return [
        (edge["change"], edge["before"], edge["after"], edge["untested"]) for edge in found["edges"]
    ]


def culprits(found):
    return [
        [(one["axis"], one["before"], one["after"]) for one in edge["culprits"]]
        for edge in found["edges"]
    ]


def test_one_bad_release_and_a_search_that_resumes(repro, index):
    releases(index, "gggggbgggggg")
    repro.case("import lib", base={"packages": {"lib": "1.5"}}, symptom=SYMPTOM)
    found = repro("bisect", "bug", "--json").json
    assert edges(found) == [("broke", "1.4", "1.5", []), ("fixed", "1.5", "1.6", [])]
    assert culprits(found)[0] == [("packages.lib", "1.4", "1.5")] and found["probes"] <= 12
    remembered = {path: path.stat().st_mtime_ns for path in repro.store.glob("memory/results/*")}
    again = repro("bisect", "bug", "-j", "1")
    assert (
        all(path.stat().st_mtime_ns == time for path, time in remembered.items())
        and "installing" not in again.err
    )
    for part in (
        "last good: lib 1.4 (2020-01-05)",
        "first bad: lib 1.5",
        "lib/changes",
        "Repeat with: repro bisect bug",
    ):
        assert part in again.out
    assert "steps left" in again.err


def test_what_says_nothing_is_never_a_boundary(repro, index):
    releases(index, "ggeubbeee")
    repro.case("import lib", base={"packages": {"lib": "1.0"}}, symptom=SYMPTOM)
    found = repro("bisect", "bug", "lib=..", "--json").json
    assert edges(found) == [("broke", "1.1", "1.4", ["1.2", "1.3"])]
    assert found["untested"] == ["1.2", "1.3", "1.6", "1.7", "1.8"]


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
    assert [
        repro("bisect", "bug", word).code
        for word in ("lib=..", "lib=2..1", "lbi=1..2", "installer=a..b")
    ] == [
        1,
        2,
        2,
        2,
    ]


def test_blame_clears_the_bisected_package(repro, index):
    releases(index, "gggg", "app", requires=["lib", "other"])
    index.add("other", "1.0", day="2019-01-01")
    index.add("lib", "1.0", day="2019-01-01")
    index.add("other", "2.0", day="2020-01-04")
    index.add("lib", "2.0", "raise KeyError", day="2020-01-04")
    repro.case("import app, lib", base={"packages": {"app": "1.3"}}, symptom=SYMPTOM)
    found = repro("bisect", "bug", "--json").json
    assert edges(found) == [("broke", "1.1", "1.2", [])] and culprits(found) == [
        [("packages.lib", "1.0", "2.0")]
    ]


def test_dates_give_the_exact_day_and_two_culprits(repro, index):
    for name in "abc":
        index.add(name, "1.0", day="2019-01-01")
        index.add(name, "2.0", day="2020-07-19")
    script = "import a, b, c\nif a.VERSION == c.VERSION == '2.0': raise KeyError"
    repro.case(script, base={"packages": dict.fromkeys("abc", "*")}, symptom=SYMPTOM)
    found = repro("bisect", "bug", "as_of=2019-06-01..", "--json").json
    assert edges(found) == [("broke", "2020-07-18", "2020-07-19", [])] and found["probes"] == 2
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
    assert edges(found) == [("broke", "1.1", "1.2", [])] and found["untested"] == ["1.4"]
    assert culprits(found) == [[("packages.lib", "1.1", "1.2"), ("packages.vision", "0.1", "0.2")]]


def test_what_only_had_to_move_is_no_culprit(repro, index):
    for number, code in enumerate(["", "raise KeyError"]):
        index.add("lib", f"1.{number}", code, day=f"202{number}-02-01", requires=[f"dep>={number}"])
        index.add("dep", f"{number}.0", day=f"202{number}-01-01")
    repro.case("import lib", base={"packages": {"lib": "1.1"}}, symptom=SYMPTOM)
    found = repro("bisect", "bug", "--json").json
    assert culprits(found) == [[("packages.lib", "1.0", "1.1")]]
    assert found["edges"][0]["companions"] == [
        {"axis": "packages.dep", "before": "0.0", "after": "1.0"}
    ]


def test_a_flaky_bug(repro, index, tmp_path):
    """It fails at every second attempt, counted in a file, which is why this test has no sandbox."""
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
    assert 0.3 < found["failure_rate"] < 0.7 and found["confidence"] >= 0.99
    assert len((tmp_path / "count1.2").read_text()) >= found["repeats"] >= 7


@pytest.mark.parametrize("axis", ["lib", "checkout"])
def test_commits(repro, axis):
    codes = ["", "", "", "raise KeyError", "raise KeyError", "raise KeyError"]
    trees = [
        source_tree("lib", "1.0", code=code) if axis == "lib" else {"lib.py": code}
        for code in codes
    ]
    url, commits = repro.repository(trees)
    repro.case("import lib", subject="lib", symptom=SYMPTOM)
    found = repro("bisect", "bug", f"{axis}={url}@{commits[0][:8]}..main", "--json").json
    assert edges(found) == [("broke", commits[2], commits[3], [])]
    assert culprits(found) == [[(found["axis"], commits[2], commits[3])]]


@pytest.mark.parametrize("runner", ["wine", "docker"])
def test_on_other_runners(repro, index, runner):
    releases(index, "gb")
    repro.case("import lib", base={**axes_of(runner), "packages": {"lib": "1.1"}}, symptom=SYMPTOM)
    found = repro("bisect", "bug", "--json").json
    assert (edges(found), found["runner"]) == ([("broke", "1.0", "1.1", [])], runner)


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
    assert (edges(found), found["untested"]) == ([("broke", *expected, [])], untested)
    assert [axis for axis, _, _ in culprits(found)[0]] == [blamed]
