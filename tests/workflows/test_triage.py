"""`repro triage`: from a report to the reply."""

import re

import pytest

from support.needs import need_sandbox
from support.shop import BAD, GOOD, REPORT


@pytest.fixture
def triage(repro):
    need_sandbox()

    def run(report, *options):
        words = ("triage", "-", "--name", "totals", "--date", "2025-03-02", "--json", *options)
        return repro(*words, given=report.encode())

    return run


def test_a_report_leads_to_both_releases_both_commits_and_a_smaller_script(repro, shop, triage):
    before = shop.state()
    done = triage(REPORT)
    news = re.findall(r"(?m)^so far: (\w+)", done.err)
    assert (news[0], sorted(news[1:])) == ("Reproduced", ["Broke", "Fixed"])
    assert done.err.index("so far") < done.err.index("\n2. ")
    found = done.json
    reply = found["reply"]
    assert (found["reproduced"], found["unfinished"]) == (True, [])
    assert reply.startswith("**Reproduced** with shop 1.2 on Linux, Python 3.11")
    assert "**Broke** in shop 1.1" in reply
    assert f"**Culprit:** commit {shop.guilty[:10]}" in reply
    assert "**Fixed** in shop 1.3" in reply
    assert f"**Fixed by:** commit {shop.fix[:10]} `Add prices up again` (tests" in reply
    assert "`pip install shop==1.3`" in reply
    assert "json.dumps" not in reply
    assert repro("reply", "totals").out == reply
    assert shop.state() == before


def test_a_report_that_does_not_reproduce_gets_questions(shop, triage):
    found = triage(REPORT.replace("shop.total([1, 2])", "shop.total")).json
    assert not found["reproduced"]
    assert found["reply"].startswith("**Not reproduced")
    assert "What was tried:" in found["reply"]
    assert "we need to know:" in found["reply"]


def test_when_the_time_runs_out_the_reply_says_what_is_not_known(index, triage):
    index.add("shop", "1.1", "import time; time.sleep(600)", day="2025-02-01")
    index.add("shop", "1.2", "raise KeyError('no shelf holds this item')", day="2025-03-01")
    found = triage(REPORT, "--budget", "40s").json
    assert found["reply"].startswith("**Reproduced**")
    assert "**Not known**, since the time ran out: which releases broke it" in found["reply"]
    assert "**Broke**" not in found["reply"]


def test_where_the_subject_is_innocent_the_guilty_package_gets_the_bisect(index, triage):
    index.add("shop", "1.2", "from shelf import total", requires=["shelf"], day="2025-03-01")
    index.add("shelf", "1.0", GOOD, day="2024-01-01")
    index.add("shelf", "2.0", BAD, day="2024-02-01")
    assert "**Broke** in shelf 2.0" in triage(REPORT).json["reply"]


def test_the_fix_is_the_workaround_where_the_newest_release_needs_a_newer_python(index, triage):
    index.add("shop", "1.2", BAD, day="2025-03-01")
    index.add("shop", "1.3", GOOD, day="2025-04-01")
    index.add("shop", "2.0", GOOD, day="2025-05-01", python=">=3.12")
    assert "`pip install shop==1.3`" in triage(REPORT).json["reply"]
