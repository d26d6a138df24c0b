"""What commit 640a1dd stored opens whole, and its searches count in an answer where they can.

The fixture is a triage, an `explain`, and a bisect with a variable set.
"""

import json
import shutil

import msgspec
import pytest

from harness import api
from harness.workspace.root import Workspace
from support.project import REPOSITORY
from support.surface import only_keys_of

FIXTURE = REPOSITORY / "tests/fixtures/release-640a1dd"


def test_every_file_opens_whole():
    workspace = Workspace(FIXTURE)
    opened = [*workspace.searches.read_all("totals"), workspace.runs.find().read()]
    documents = json.loads(msgspec.json.encode(opened))
    paths = [*FIXTURE.glob("reports/searches/totals/*.json"), *FIXTURE.glob("reports/*/*/run.json")]
    assert len(paths) == len(documents) == 6
    for path in paths:
        old = json.loads(path.read_text())
        alike = [new for new in documents if new.keys() >= old.keys()]
        alike = [new for new in alike if new.get("command") == old.get("command")]
        assert [only_keys_of(old, new) for new in alike] == [old]


def test_its_searches_count_with_their_conditions():
    answer = api.answer("totals", root=FIXTURE)
    assert (answer.outcome, answer.left_out) == ("reproduced", ())
    assert [(one.kind, one.before, one.after, one.conditions) for one in answer.claims] == [
        ("broke", "1.0", "1.1", {}),
        ("fixed", "1.2", "1.3", {}),
        ("broke", "1.0", "1.1", {"env.MODE": "fast"}),
        ("depends_on", "1.2", "1.3", {}),
    ]
    assert answer.claims[0].culprits[0].commit.subject == "Add up faster"


def test_one_that_took_a_backport_for_the_release_before_is_named(tmp_path):
    shutil.copytree(FIXTURE, tmp_path, dirs_exist_ok=True)
    for path in tmp_path.glob("reports/searches/totals/bisect*.json"):
        path.write_text(path.read_text().replace('"1.0": "2024-01-01"', '"1.0": "2024-06-01"'))
    assert not api.answer("totals", root=tmp_path).first("broke")
    assert "(it took a backport for the release before)" in api.reply("totals", root=tmp_path)


@pytest.mark.parametrize("command", ["repro bisect six six=1.10.0..1.13.0", "repro explain six"])
def test_a_search_of_format_1_is_named(command):
    assert command in api.reply("six", root=REPOSITORY / "tests/fixtures/format-1")
