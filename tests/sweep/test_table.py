"""Reading a backlog, and writing its table."""

import csv
import io
import json

import pytest

from harness.errors import BadInput
from harness.intake.report.backlog import Selection, read_backlog
from harness.model.answer.definition import Answer, Behaviour, Claim, Side
from harness.model.answer.status import lasting_fix, status_of
from harness.model.results.run import Attempt, CellResult, Raised
from harness.model.results.sweep import Sweep, SweptIssue
from harness.render.sweep.table import sweep_csv, sweep_lines, sweep_markdown
from harness.workspace.stored.sweeps import StoredSweep

LISTED = [
    {"number": 3, "title": "é\ud83d", "body": "", "state": "OPEN", "labels": [{"name": "Bug"}]},
    {"number": 2, "title": "b", "body": None, "state": "CLOSED", "labels": [{"name": "Bug"}]},
    {"number": 1, "title": "c", "body": "", "state": "OPEN", "labels": []},
]


def read(source, data=b"", **wanted):
    return read_backlog(str(source), Selection(**wanted), io.BytesIO(data), None, print)


@pytest.mark.parametrize(
    ("wanted", "numbers"),
    [({}, [3, 1]), ({"state": "all", "labels": ["bug"]}, [3, 2]), ({"limit": 1}, [3])],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_issues_are_chosen_by_state_label_and_number(wanted, numbers, encoding):
    issues = read("-", json.dumps(LISTED).encode(encoding), **wanted)
    assert [issue.number for issue in issues] == numbers


def test_a_list_without_bodies_names_the_field_and_the_command():
    with pytest.raises(BadInput, match=r"`body`.*\$\[0\].*gh issue list"):
        read("-", b'[{"number": 1, "title": "a"}]')


def test_an_issue_of_an_unknown_state_is_not_dropped_in_silence():
    with pytest.raises(BadInput, match=r"'Opened'.*\$\[0\]\.state"):
        read("-", b'[{"number": 1, "title": "a", "body": "", "state": "Opened"}]')


def test_a_files_name_gives_its_number_only_if_that_is_its_own(tmp_path):
    for name in ("12.md", "issue-7-crash.txt", "5.md", "5.txt", "slow.md", ".hidden"):
        (tmp_path / name).write_text("x")
    assert [issue.id for issue in read(tmp_path)] == ["12", "5.md", "5.txt", "7", "slow.md"]


def test_a_title_stays_text():
    title = "=HYPERLINK(1) | @someone <b>\x1b[2J\nnext"
    sweep = Sweep(name="shop", day="", issues=(SweptIssue(id="1", number=1, title=title),))
    (row,) = csv.DictReader(io.StringIO(sweep_csv(sweep)))
    assert row["title"].startswith("'=HYPERLINK(1) | @someone <b>")
    assert r"\| @&#8288;someone &lt;b&gt;" in sweep_markdown(sweep)
    assert "\x1b" not in "".join(sweep_lines(sweep)) + sweep_csv(sweep)


def test_a_line_that_a_kill_cut_short_loses_no_other(tmp_path):
    stored = StoredSweep(tmp_path)
    with stored.claimed():
        stored.add(SweptIssue(id="1", number=1, title="a"))
        with (tmp_path / "journal.jsonl").open("ab") as journal:
            journal.write(b'\n{"id": "2", "ti')
        stored.add(SweptIssue(id="3", number=3, title="c"))
        with pytest.raises(BadInput, match="another sweep"), StoredSweep(tmp_path).claimed():
            pass
    with stored.claimed():
        assert list(stored.rows) == ["1", "3"]


def answer(newest, *claims, outcome="reproduced", attempts=6, raised=None):
    cell = CellResult("bug", {}, "pass", attempts=(Attempt(0, exception=raised),) * attempts)
    side = Side(cell, newest, "")
    return Answer(case="bug", outcome=outcome, claims=claims, newest=side)


FIX = Claim("fixed", "packages.shop", "1.0", "1.1")
BACK = Claim("broke", "packages.shop", "1.1", "1.2")


@pytest.mark.parametrize(
    ("found", "status"),
    [
        (answer(Behaviour.RIGHT, FIX), "fixed"),
        (answer(Behaviour.RIGHT), "reproduced"),
        (answer(Behaviour.RIGHT, FIX, raised=Raised("ValueError", "no data")), "changed"),
        (answer(Behaviour.RIGHT, FIX, attempts=1), "reproduced"),
        (answer(Behaviour.RIGHT, FIX, BACK), "reproduced"),
        (answer(Behaviour.UNKNOWN, FIX), "reproduced"),
        (answer(Behaviour.CHANGED, FIX), "changed"),
        (answer(Behaviour.FAILS, FIX), "still_fails"),
        (answer(Behaviour.RIGHT, FIX, outcome="unconfirmed"), "unconfirmed"),
    ],
)
def test_fixed_takes_a_claim_and_a_right_newest_release(found, status):
    assert status_of(found) == status


def test_a_fix_that_did_not_last_is_not_the_one_named():
    second = Claim("fixed", "packages.shop", "1.2", "1.3")
    assert lasting_fix(answer(Behaviour.RIGHT, FIX, BACK, second)) == second
