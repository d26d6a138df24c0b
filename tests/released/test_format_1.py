"""What format 1 stored opens whole, and its ids and keys do not change by accident."""

import hashlib
import json
import shutil
import sys

import msgspec
import pytest

import harness
from harness.model.results.lock import Lock
from harness.model.results.searches import Bisection, Explanation
from harness.workspace.root import Workspace
from support.project import REPOSITORY
from support.surface import only_keys_of

FIXTURE = REPOSITORY / "tests/fixtures/format-1"
(RUN,) = (FIXTURE / "reports/runs").iterdir()
STORED = json.loads((RUN / "run.json").read_text())
CASE_DIGEST = "075c55873482ad6d46f5"


def result_key(cell, machine, rules=()):
    """The result key of a local cell of the stored case, written out apart from the harness."""
    where = [machine, "local", cell["sandboxed"], None]
    parts = [cell["lock"], CASE_DIGEST, {}, None, where, 1, *rules]
    text = json.dumps(parts, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()[:20]


@pytest.fixture
def stored(repro):
    repro.use_real_index()
    shutil.copytree(FIXTURE, repro.root, dirs_exist_ok=True)
    return repro


@pytest.mark.parametrize("path", sorted(RUN.glob("locks/*.json")), ids=lambda path: path.stem)
def test_a_lock_keeps_its_id(path):
    assert msgspec.json.decode(path.read_bytes(), type=Lock).id == path.stem


def test_a_case_and_its_cells_keep_their_ids():
    assert harness.load("six", root=FIXTURE).digest == CASE_DIGEST
    ids = [cell.id for cell in harness.plan("six", root=FIXTURE)]
    assert ids == ["488a22d3428cf9e2588a", "64943a7e0d81e5beca1e"]


def test_the_stored_keys_are_those_of_format_1():
    for cell in STORED["cells"]:
        assert cell["key"] == result_key(cell, STORED["machine"])


def test_searches_open_whole():
    paths = sorted(FIXTURE.glob("reports/searches/six/*.json"))
    searches = Workspace(FIXTURE).searches
    found = [*searches.read("six", Bisection), *searches.read("six", Explanation)]
    opened = json.loads(msgspec.json.encode(found))
    assert len(paths) == 2
    for path, search in zip(paths, opened, strict=True):
        old = json.loads(path.read_text())
        assert only_keys_of(old, search) == old


def test_a_run_opens_whole(stored):
    opened = stored("report", "--json").json
    for old, new in zip(STORED["cells"], opened["cells"], strict=True):
        assert only_keys_of(old, new) == old
    assert stored("check").code == 0
    assert len(stored("plan", "--json", "matrix=wide").cells) == 2


@pytest.mark.skipif(sys.platform != "linux", reason="the stored run is for Linux")
def test_a_run_replays_with_the_same_locks(stored):
    again = stored.run("--replay", STORED["id"]).json
    for old, new in zip(STORED["cells"], again["cells"], strict=True):
        assert new["verdict"] == old["verdict"]
        assert new["lock"] == old["lock"]
        assert new["key"] == result_key(new, again["machine"], rules=[4])


@pytest.mark.skipif(sys.platform != "linux", reason="the stored run is for Linux")
def test_a_result_judged_by_older_rules_is_not_carried_over(stored):
    cells = stored.run("--replay", STORED["id"], "--changed").cells
    assert [cell["carried_from"] for cell in cells] == [None, None]


@pytest.mark.skipif(sys.platform != "linux", reason="the stored run is for Linux")
def test_a_case_resolves_to_the_same_files(stored):
    """The interpreter's own files are left out: conda-forge builds them anew."""
    for old, new in zip(STORED["cells"], stored.run("six").cells, strict=True):
        before = json.loads((RUN / "locks" / f"{old['lock']}.json").read_text())
        after = json.loads((stored.last_run / "locks" / f"{new['lock']}.json").read_text())
        assert only_keys_of(before, after)["files"] == before["files"]
