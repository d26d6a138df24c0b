"""`repro run --replay` builds a stored run again from its locks."""

import os
import shutil
import sys

import pytest


@pytest.mark.fast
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
    assert again["verdict"] == "pass"
    assert again["lock"] == first["cells"][0]["lock"]


@pytest.fixture
def failed(repro, index):
    """The folder of a run whose only cell fails."""
    index.add("lib", "1.0")
    base = {"python": sys.executable, "packages": {"lib": "1.0"}}
    repro.case("raise ValueError", base=base, symptom={"exception": "ValueError"})
    repro.write("cases/bug/data/in.csv", "a")
    assert repro.run().verdicts == ["fail"]
    return repro.last_run


@pytest.mark.parametrize(
    ("name", "content", "complaint"),
    [
        ("repro.py", b"", "its hash differs"),
        ("case.yaml", b"title: [", "its hash differs"),
        ("data/in.csv", None, "is missing"),
        ("json.py", b"", "was added"),
    ],
)
def test_a_changed_copy_is_refused(repro, failed, name, content, complaint):
    path = failed / "cases/bug" / name
    if content is None:
        path.unlink()
    else:
        path.write_bytes(content)
    done = repro("run", "--replay", failed.name)
    assert done.code == 2
    assert path.name in done.err
    assert complaint in done.err
    assert "repro run CASE" in done.err


def test_an_edited_lock_is_refused(repro, failed):
    (lock,) = failed.glob("locks/*.json")
    lock.write_text(lock.read_text().replace('"1.0"', '"1.1"'))
    done = repro("run", "--replay", failed.name)
    assert done.code == 2
    assert f"{lock.name}: the lock was edited" in done.err


def test_a_merge_does_not_pass_an_edited_copy_off_as_whole(repro, failed):
    (failed / "cases/bug/repro.py").write_bytes(b"")
    merged = repro("merge", "--json", failed)
    assert "cannot be replayed" in merged.err
    assert repro("run", "--replay", merged.json["id"]).code == 2


def test_a_merge_of_two_versions_of_a_case_says_so(repro, failed):
    repro.write("cases/bug/repro.py", "raise ValueError('other')")
    second = repro.run("env.N=1").json["id"]
    merged = repro("merge", "--json", failed, second)
    assert "its files differ between the runs" in merged.err
    assert repro.run("--replay", merged.json["id"]).verdicts == ["fail", "fail"]


@pytest.mark.skipif(os.name != "posix", reason="it needs links and modes")
@pytest.mark.parametrize("is_merged", [False, True])
def test_a_replay_gets_empty_folders_links_and_modes_back(repro, is_merged):
    script = """
        import os
        assert os.listdir("out") == []
        assert os.readlink("link") == "tool"
        assert os.stat("tool").st_mode & 0o777 == 0o700
    """
    repro.case(script, base={"python": sys.executable})
    folder = repro.write("cases/bug/tool", "").parent
    (folder / "tool").chmod(0o700)
    (folder / "link").symlink_to("tool")
    (folder / "out").mkdir()
    first = repro.run().cell
    shutil.rmtree(folder)
    if is_merged:
        repro("merge", repro.last_run)

    again = repro.run("--replay", "latest").cell
    assert again["verdict"] == "pass"
    assert again["key"] == first["key"]


def test_a_replay_repeats_as_often_as_the_run_did(repro):
    repro.case(base={"python": sys.executable}, repeat=4)
    repro.run("--repeat", "2")
    assert len(repro.run("--replay", "latest").cell["attempts"]) == 2
