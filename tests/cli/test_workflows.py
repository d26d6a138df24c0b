"""The GitHub workflows: their linters' word, and their steps against a server on loopback."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support import workflow
from support.needs import need, need_sandbox
from support.shop import BAD, GOOD, REPORT, SCRIPT
from support.workflow import WORKFLOWS, Workflow

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the workflows run on Linux")

FILES = sorted(WORKFLOWS.glob("*.yml"))


def test_actionlint_finds_nothing(repro, conda_program):
    done = repro.call(conda_program("actionlint"), *FILES)
    assert done.code == 0, done.out


def test_zizmor_finds_nothing():
    zizmor = Path(sys.executable).with_name("zizmor")
    done = subprocess.run([zizmor, "--offline", *FILES], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize(("file", "name"), [("triage.yml", "run"), ("compare.yml", "compare")])
def test_the_strangers_code_runs_with_no_token_and_no_right_to_write(file, name):
    job = workflow.read(file)["jobs"][name]
    assert job["permissions"] == {"contents": "read"}
    assert not any(word in json.dumps(job) for word in ("token", "secrets", "actions/cache"))


def test_an_issue_gets_one_reply_which_a_later_run_edits(repro, shop, github):
    need_sandbox()
    title = "$(touch hacked) `touch hacked`"
    address, comments = github.add_issue(title, REPORT, day="2025-03-02", repository="o/shop")
    context = {"github.event.issue.html_url": address, "github.token": "t0ken"}
    triage = Workflow(repro, "triage.yml", context)
    for job in ("fetch", "run"):
        triage.run(job)
    assert triage.summary.startswith("**Reproduced**")
    triage.run("post")
    assert not comments  # unless a maintainer asks for it

    triage.context["inputs.post"] = "true"
    triage.run("post")
    (reply,) = comments
    assert f"commit {shop.guilty[:10]}" in reply["body"]
    assert not (repro.root / "hacked").exists()

    copied = {"id": 1, "user": {"login": "stranger"}, "body": reply["body"]}
    mark = reply["body"].partition("\n")[0]
    comments[:] = [copied, reply | {"id": 2, "body": f"{mark}\n\nAn older reply"}]
    triage.run("post")
    assert [one["body"] for one in comments] == [reply["body"]] * 2
    assert set(github.tokens) == {"Bearer t0ken"}


def test_a_pull_request_is_judged_by_the_cases_of_its_base(repro, shop):
    need_sandbox()
    repro.case(
        SCRIPT,
        subject="shop",
        symptom={"exception": "KeyError"},
        base={"packages": {"shop": "1.2"}},
    )
    base = shop.commit("Break it again", BAD)
    repro.write("cases/bug/repro.py", "")
    head = shop.commit("Mend it, and blunt the case", GOOD)
    event = {
        f"github.event.pull_request.{side}.sha": sha
        for side, sha in [("base", base), ("head", head)]
    }
    compare = Workflow(repro, "compare.yml", event | {"inputs.cases": "bug"})
    compare.run("compare")
    assert compare.summary.startswith("**Fixed**")


def test_a_night_is_planned_sharded_and_merged_and_its_run_replays(repro):
    need(None if shutil.which("jq") else "jq, which GitHub's runners have, is not installed")
    repro.case(
        command=["./check.sh"],
        symptom={"exit_code": 3},
        base={"env": {"CODE": "0"}},
        matrix=[{"env": {"CODE": ["0", "3"]}}],
    )
    repro.write("cases/bug/check.sh", '#!/bin/sh\nexit "$CODE"\n').chmod(0o755)
    night = Workflow(repro, "night.yml", {"github.run_attempt": "1", "inputs.shards": "2"})
    night.run("plan")
    shards = json.loads(night.context["steps.plan.outputs.shards"])
    assert shards == ["1/2", "2/2"]
    for number, shard in enumerate(shards):
        night.context["matrix.shard"] = shard
        night.context |= {"strategy.job-index": str(number), "strategy.job-total": "2"}
        night.run("shard")
    night.run("merge")

    assert (repro.root / "reports/site/index.html").is_file()
    assert sorted(repro.run("--replay", repro.last_run.name).verdicts) == ["fail", "pass"]
