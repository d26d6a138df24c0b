"""`repro sweep`, from a backlog to its table."""

import json
import re
import sys

import pytest

from support.browser import opened
from support.needs import need_sandbox
from support.project import eventually
from support.shop import BAD, GOOD, REPORT

NASTY = "=cmd|<img src=x onerror=alert(1)> @someone"
CODE = "shop 1.2 on Python 3.11\n\n```python\nimport shop\n{}\n```\n\n```\n{}\n```\n"
FLOOR = "\ndef floor(): raise ValueError('the floor has no price tag')\n"
STILL_FAILS = CODE.format("shop.floor()", "ValueError: the floor has no price tag")


def issue(number, body, title="Totals fail", **more):
    keys = {"number": number, "title": title, "body": body, "createdAt": "2025-03-02T10:00:00Z"}
    return {**keys, "state": "OPEN", "labels": [], **more}


@pytest.fixture
def sweep(repro):
    need_sandbox()

    def run(issues, *options):
        repro.write("../backlog.json", json.dumps(issues).encode())
        done = repro("sweep", "../backlog.json", "--subject", "shop", "--json", *options)
        run.rows = {row["number"]: row for row in done.json["issues"]}
        return done

    return run


@pytest.fixture
def releases(index):
    for version, code, month in (("1.1", BAD, 2), ("1.2", BAD, 3), ("1.3", GOOD, 4)):
        index.add("shop", version, code + FLOOR, day=f"2025-0{month}-01")
    index.add("shop", "1.4", GOOD + FLOOR, day="2025-05-01")


def test_a_backlog_is_swept_and_then_only_what_is_new_is_redone(repro, index, releases, sweep):
    fetch = "from urllib.request import urlopen\nshop.total(urlopen('https://data.example.org/a'))"
    issues = [
        issue(1, REPORT),
        issue(2, REPORT.replace("[1, 2]", "[3]"), NASTY),
        issue(3, STILL_FAILS),
        issue(4, None, "Please add carts"),
        issue(5, CODE.format(fetch, "KeyError: 'no shelf holds this item'")),
        issue(6, CODE.format("shop.total(open('mine.csv'))", "KeyError: 'no shelf holds this'")),
        issue(7, CODE.format("shop.total([1]).cuda()", "KeyError: 'no shelf holds this item'")),
        issue(8, REPORT, state="CLOSED"),
    ]
    first = sweep(issues)
    rows = sweep.rows
    assert {number: (row["status"], row["needs"]) for number, row in rows.items()} == {
        1: ("fixed", None),
        2: ("fixed", None),
        3: ("still_fails", None),
        4: ("needs_information", "a script"),
        5: ("no_answer", "a download from data.example.org"),
        6: ("needs_information", "private data: mine.csv"),
        7: ("no_answer", "a GPU"),
    }
    assert (rows[1]["fixed_in"], rows[1]["duplicates"], rows[3]["duplicates"]) == ("1.3", ["2"], [])
    assert (first.code, first.json["changes"]) == (0, None)
    assert "; about " in first.err
    assert "**Fixed** in shop 1.3" in repro("reply", rows[1]["case"]).out
    assert "    shop.total([1, 2])" in (repro.root / rows[1]["test"]).read_text()
    for number in (5, 6):
        intake = repro.root / f"reports/searches/shop-{number}/import.json"
        assert len(json.loads(intake.read_text())["tried"]) == 1

    with opened((repro.root / first.json["page"]).as_uri()) as page:
        assert page.inner_text("tbody tr:nth-child(2) .why") == NASTY
        for _ in range(2):
            page.click("th button:text('issue')")
        assert page.inner_text("tbody tr td") == "#7"
        page.select_option("#verdict", "fixed")
        assert page.inner_text("#count") == "2 of 7 rows"
        page.click("tbody tr:not([hidden]) a:text('reply')")
        assert "shop.total([3])" in page.inner_text("#script + pre")
        assert page.inner_text("#reply + pre").startswith("**Reproduced**")

    again = sweep(issues).json
    assert (again["examined"], again["changes"], again["issues"]) == (0, [], first.json["issues"])

    issues[3] = issue(4, STILL_FAILS)
    assert sweep(issues).json["examined"] == 1
    assert sweep.rows[4]["duplicates"] == ["3"]

    index.add("shop", "1.5", BAD + "def floor(): return 0", day="2025-06-01")
    changes = sweep(issues[:1] + issues[2:3] + issues[4:]).json["changes"]
    assert [(one["number"], one["after"]) for one in changes] == [(3, "fixed"), (1, "still_fails")]
    assert (sweep.rows[3]["fixed_in"], sweep.rows[1]["test"]) == ("1.5", None)
    newest_run = repro.root / "reports/runs" / sweep.rows[1]["basis"]["runs"][0] / "run.json"
    assert [cell["installed"] for cell in json.loads(newest_run.read_text())["cells"]] == [
        {"shop": "1.5"}
    ]


def test_in_the_clone_the_fixing_commit_is_named(shop, sweep):
    sweep([issue(1, REPORT)])
    assert (sweep.rows[1]["fixed_in"], sweep.rows[1]["commit"]) == ("1.3", shop.fix)
    assert sweep([issue(1, REPORT)]).json["examined"] == 0


def test_it_goes_on_after_a_spent_budget_and_a_kill(repro, releases, sweep):
    issues = [issue(number, STILL_FAILS + f"Take {number}.") for number in range(1, 5)]
    spent = sweep(issues, "--budget", "0s").json
    assert (spent["stopped"], sweep.rows[1]["needs"]) == ("budget", "more time")

    process = repro.start("sweep", "../backlog.json", "--subject", "shop", "-j", "1")
    journal = repro.root / "reports/sweeps/shop/journal.jsonl"
    eventually(lambda: journal.exists() and b"still_fails" in journal.read_bytes())
    process.kill()
    process.communicate()
    assert 0 < sweep(issues).json["examined"] < 4
    assert {row["status"] for row in sweep.rows.values()} == {"still_fails"}


def test_a_writer_is_paid_once_and_a_taken_name_ends_nothing(repro, releases, sweep):
    answers = {
        "carts": "```yaml\noutcome: not_a_bug\n```",
        "raises": "```python\nimport shop\nassert shop.total([1]) == 1\n```",
    }
    code = f"""
        import sys
        prompt = sys.stdin.read().partition('# The report')[2]
        open('calls', 'a').write('.')
        print(next(answer for word, answer in {answers!r}.items() if word in prompt))
    """
    writer = ("--writer", f"{sys.executable} {repro.write('writer.py', code).name}")
    repro.case("print('mine')", name="shop-3")
    issues = [issue(1, "Add carts"), issue(2, "A total raises in shop 1.2"), issue(3, REPORT)]
    sweep(issues, *writer)
    assert [sweep.rows[number]["status"] for number in (1, 2, 3)] == [
        *("not_a_bug", "fixed", "no_answer")
    ]
    assert "exists already" in sweep.rows[3]["shows"]
    assert (repro.root / "cases/shop-3/repro.py").read_text() == "print('mine')"

    (repro.root / "reports/sweeps/shop/issues.jsonl").unlink()
    sweep(issues, *writer)
    assert (sweep.rows[2]["status"], (repro.root / "calls").read_text()) == ("fixed", "..")


def test_scripts_run_on_dask_workers(repro, releases, sweep, cluster, store):
    cluster.start({"REPRO_CACHE": str(store)})
    sweep([issue(1, REPORT), issue(2, STILL_FAILS)], "--scheduler", cluster.address)
    assert [sweep.rows[number]["status"] for number in (1, 2)] == ["fixed", "still_fails"]
    assert cluster.tasks_done() > 6


def test_from_github_it_pages_waits_and_leaves_out_pull_requests(repro, github):
    def listed(number, **more):
        return {"number": number, "title": "Hi", "body": None, "labels": [{"name": "Bug"}], **more}

    first = "/repos/o/shop/issues?state=open&per_page=100&labels=bug"
    link = {"Link": f'<{github.root}/page/2>; rel="next"'}
    github.pages[first] = (200, link, [listed(9), listed(8, pull_request={})])
    github.pages["/page/2"] = (200, {}, [listed(9), listed(7)])
    github.faults.append((403, {"Retry-After": "1"}, {"message": "rate limit"}))
    done = repro("sweep", f"{github.root}/o/shop", "--label", "bug")
    assert re.findall(r"(?m)^#(\d)  +needs information", done.out) == ["7", "9"]
    assert "waiting 1 s for GitHub's rate limit" in done.err
