"""`repro compare`, in the clone of a project whose main branch has a bug."""

import json

import pytest
from junitparser import JUnitXml

from support.needs import need_sandbox
from support.project import git
from support.shop import BAD, GOOD, SCRIPT

WRONG = "def total(prices): raise TypeError('another way to fail')\n"
CRASH = """
import os
def test_crash(): "raise" in open(shop.__file__).read() and os.abort()
"""
TESTS = """
import pytest, shop
def test_old(): pass
@pytest.mark.parametrize("prices", [[], [1]])
def test_total(prices): assert not prices or shop.total(prices)
def test_nothing(): assert shop.total
"""


@pytest.fixture(autouse=True)
def broken(repro, shop):
    need_sandbox()
    repro.write(".gitignore", "reports\ncases\n*.patch\n")
    repro.write("tests/test_shop.py", "def test_old(): pass\n")
    shop.commit("Break it again", BAD)
    base = {"packages": {"shop": "1.2"}}
    repro.case(SCRIPT, subject="shop", symptom={"exception": "KeyError"}, base=base)


@pytest.fixture
def branch(shop):
    """A function that commits some code on a new branch, and gives that as a side."""

    def make(name, code):
        shop.git("switch", "-q", "-c", name)
        shop.commit(name, code)
        shop.git("switch", "-q", "main")
        return f"git+.@{name}"

    return make


def outcomes(done):
    return [pair["outcome"] for pair in done.json["pairs"]]


@pytest.mark.parametrize(
    ("code", "outcome", "exit_code"),
    [(GOOD, "fixed", 0), (f"{BAD}# nothing\n", "still_fails", 1), (WRONG, "changed", 1)],
)
def test_a_branch_is_compared_with_its_merge_base(repro, shop, branch, code, outcome, exit_code):
    after = branch("fix", code)
    shop.commit("Mend it on the main line, too late", GOOD)
    state = shop.state()
    done = repro("compare", "bug", "--after", after, "--json")
    assert (outcomes(done), done.code) == ([outcome], exit_code)
    assert shop.state() == state

    claims = repro("reply", "bug", "--json").json["claims"]
    assert [one["commit"] for one in claims if one["is_proposed"]] == [
        shop.git("rev-parse", "fix")
    ][: code == GOOD]


@pytest.mark.parametrize(
    "saved",
    [str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-16")],
    ids=["by git", "by PowerShell"],
)
def test_a_patch_is_applied_to_head(repro, branch, saved):
    branch("fix", GOOD)
    repro.write("fix.patch", saved(git(repro.root, "format-patch", "--stdout", "main..fix")))
    done = repro("compare", "bug", "--after", "fix.patch", "--format", "markdown")
    assert done.out.startswith("**Fixed**: shop fix.patch, against HEAD")
    assert "**Fixed by** the change `fix.patch`" in repro("reply", "bug").out


def test_a_patch_that_does_not_apply_names_its_file_and_hunk(repro, shop, branch):
    branch("fix", GOOD)
    repro.write("fix.patch", git(repro.root, "diff", "main", "fix").encode())
    shop.commit("Something else", WRONG)
    done = repro("compare", "bug", "--after", "fix.patch")
    assert done.code == 2
    assert "in shop/__init__.py, the hunk @@ -1 +1 @@ does not match" in done.err


def test_a_pull_request_is_fetched_from_its_repository(repro, shop, github):
    fork = repro.root.parent / "upstream"
    git(repro.root, "clone", "-q", ".", str(fork))
    (fork / "shop/__init__.py").write_text(GOOD)
    head = repro.commit(fork)
    git(fork, "update-ref", "refs/pull/7/head", head)
    git(fork, "reset", "-q", "--hard", "HEAD^")
    base = {"sha": shop.git("rev-parse", "HEAD"), "repo": {"clone_url": fork.as_uri()}}
    github.pages["/repos/o/shop/pulls/7"] = (200, {}, {"head": {"sha": head}, "base": base})
    done = repro("compare", "bug", "--after", f"{github.root}/o/shop/pull/7/files", "--json")
    assert (outcomes(done), done.json["after"]["commit"]) == (["fixed"], head)


def test_a_candidate_is_checked_against_every_case_of_its_subject(repro):
    repro.case("import shop", name="other", subject="shop", base={"packages": {"shop": "1.0"}})
    repro.case("raise OSError", name="unrelated")
    done = repro("compare", "--after", ".", "-o", "junit.xml", "--json")
    assert (outcomes(done), done.code) == (["regressed", "unchanged"], 1)
    assert JUnitXml.fromfile(str(repro.root / "junit.xml")).failures == 1
    assert "no shelf" in repro("log", "--cell", done.json["pairs"][0]["cells"][1]).out

    repro.write("shop/__init__.py", GOOD)
    assert repro("compare", "--after", ".").code == 0
    run = json.loads((repro.last_run / "run.json").read_text())
    assert [bool(cell["carried_from"]) for cell in run["cells"]] == [True, False] * 2


def test_a_candidate_that_does_not_build_is_no_success(repro):
    repro.write("backend.py", "raise SystemExit(1)")
    done = repro("compare", "--after", ".", "--json")
    assert (outcomes(done), done.code) == (["no_evidence"], 3)


def test_both_sides_move_to_a_python_that_takes_them(repro, index):
    index.add("shop", "2.0", GOOD, day="2025-09-01", python=">=3.12")
    repro.case(SCRIPT, subject="shop", base={"python": "3.11", "packages": {"shop": "1.2"}})
    (pair,) = repro("compare", "bug", "--before", "1.2", "--after", "latest", "--json").json[
        "pairs"
    ]
    assert (pair["outcome"], pair["axes"]["python"]) == ("fixed", "3.12")


def test_only_what_the_package_requires_differs_and_is_shown(repro, index):
    for name in ("shelf", "till"):
        index.add(name, "1.0", day="2024-01-01")
        index.add(name, "2.0", day="2025-08-01")
    index.add("shop", "1.4", BAD, day="2025-05-01", requires=["shelf", "till"])
    index.add("shop", "2.0", GOOD, day="2025-09-01", requires=["shelf>=2", "till"])
    repro.case(SCRIPT, subject="shop", base={"packages": {"shop": "1.4", "shelf": "1.0"}})
    done = repro("compare", "bug", "env.A=1,2", "--before", "1.4", "--after", "2.0", "--json")
    assert outcomes(done) == ["fixed", "fixed"]
    (moved,) = done.json["pairs"][0]["differences"]
    assert (moved["axis"], moved["before"], moved["after"]) == ("packages.shelf", "1.0", "2.0")


@pytest.mark.parametrize("folder", ["tests", "shop/tests"])
def test_the_changes_own_tests_run_on_both_sides(repro, folder):
    repro.use_real_index()
    repro.write("shop/__init__.py", GOOD)
    repro.write(f"{folder}/test_shop.py", CRASH + TESTS)
    repro.write("cases/bug/case.yaml", "title: None\ndraft: true\n")
    done = repro("compare", "--before", "git+.@HEAD", "--after", ".", "--tests", "--json")
    found = {one["name"].partition("::")[2]: one["outcome"] for one in done.json["tests"]}
    old = {} if folder == "tests" else {"test_old": "unchanged"}
    assert (
        found
        == {"test_crash": "fixed", "test_total[prices1]": "fixed", "test_nothing": "unchanged"}
        | old
    )


def test_tests_that_import_another_copy_are_no_evidence(repro):
    repro.use_real_index()
    repro.write("elsewhere/shop.py", GOOD)
    repro.write("tests/test_shop.py", f"import sys; sys.path.insert(0, 'elsewhere'){TESTS}")
    repro.write("cases/bug/case.yaml", "title: None\ndraft: true\n")
    done = repro("compare", "--before", "git+.@HEAD", "--after", ".", "--tests")
    assert done.code == 3
    assert "it imported elsewhere/shop.py, and not the installed copy" in done.out
