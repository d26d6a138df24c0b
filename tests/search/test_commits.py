"""The guilty commit, in the project's own repository."""

import pytest

from support.project import git
from support.shop import BAD, GOOD, SCRIPT


@pytest.fixture(autouse=True)
def case(repro, shop):
    repro.case(SCRIPT, symptom={"exception": "KeyError"}, base={"packages": {"shop": "1.2"}})


def commits_of(found):
    return [edge["culprits"][0].get("commit") for edge in found["edges"]]


def test_a_search_goes_down_into_a_merge_and_touches_nothing(repro, shop):
    repro.write("backend.py", "an edit that is not committed")
    before = shop.state()
    (commit,) = commits_of(repro("bisect", "bug", "shop=git+.@v1.0..v1.2", "--json").json)
    assert commit == {
        "sha": shop.guilty,
        "subject": "Look @prices up on the `shelf`",
        "author": "tests",
        "is_foreign": False,
        "date": shop.git("show", "-s", "--format=%cs", shop.guilty),
        "pull_request": 12,
    }
    assert shop.state() == before


def test_releases_lead_on_to_the_commits_between_their_tags(repro, shop):
    found = repro("bisect", "bug", "--json").json
    assert [edge["after"] for edge in found["edges"]] == ["1.1", "1.3"]
    assert [commit["sha"] for commit in commits_of(found)] == [shop.guilty, shop.fix]


def test_without_commits_it_prints_the_command_that_finds_them(repro, shop):
    found = repro("bisect", "bug", "--no-commits", "--json").json
    _, *words = found["edges"][0]["next_command"].split()
    assert "Look @prices up" in repro(*words).out


@pytest.mark.parametrize(
    ("ends", "message"),
    [("v1.0..nowhere", "no revision 'nowhere'"), ("v1.2..v1.0", "Write the older first")],
)
def test_ends_that_make_no_range(repro, ends, message):
    done = repro("bisect", "bug", f"shop=git+.@{ends}")
    assert done.code == 2
    assert message in done.err


def test_a_shallow_clone_is_named(repro, tmp_path):
    git(tmp_path, "clone", "-q", "--depth", "1", repro.root.as_uri(), "shallow")
    done = repro("bisect", "bug", f"shop=git+{(tmp_path / 'shallow').as_uri()}@v1.0..v1.2")
    assert done.code == 2
    assert "git fetch --unshallow" in done.err


@pytest.mark.parametrize(("path", "verdict"), [("tests/suite", "pass"), ("vendor", "unbuildable")])
def test_a_submodule_is_needed_unless_no_wheel_would_hold_it(repro, shop, path, verdict):
    repro.write(".gitmodules", f'[submodule "a"]\npath = {path}\nurl = ../nowhere\n')
    shop.git("update-index", "--add", "--cacheinfo", f"160000,{shop.fix},{path}", ".gitmodules")
    shop.git("commit", "-qm", "Add a submodule")
    assert repro.run("bug", "shop=git+.@main").verdicts == [verdict]


def test_a_release_from_a_branch_blames_no_bystander(repro, shop):
    """The bug is older than the fork, and only the release's own branch lacked it."""
    shop.commit("Break it", BAD)
    shop.git("switch", "-q", "-c", "1.5")  # a branch with the name of the next release
    shop.commit("Mend it for the release", GOOD)
    shop.release("1.4", "2025-05-01")
    shop.git("switch", "-q", "main")
    shop.commit("Edit the README")
    shop.git("tag", "cli-v1.5")
    shop.release("1.5", "2025-06-01")
    repro.case(SCRIPT, base={"packages": {"shop": "1.5"}}, symptom={"exception": "KeyError"})
    found = repro("bisect", "bug", "shop=1.4..1.5", "--json").json
    (edge,) = found["edges"]
    assert [culprit.get("commit") for culprit in edge["culprits"]] == [None]
    assert any("the change is older than" in note for note in found["notes"])
