"""Whole triages of histories in which a careless reply would be false."""

import re
import shlex
import signal
import subprocess
import sys

import pytest
import uv

from harness.model.answer.outcome import answer_for
from harness.workspace.root import Workspace
from harness.workspace.stored.case_record import read_case_records
from support import oracle, worlds
from support.needs import need_sandbox
from support.shop import BAD, GOOD, REPORT


@pytest.fixture
def triage(repro):
    need_sandbox()

    def run(report=REPORT, *options):
        repro.write("issue.md", report)
        return repro("triage", "issue.md", "--name", "bug", "--subject", "shop", "--json", *options)

    return run


def publish(index, *codes):
    for number, code in enumerate(codes):
        index.add("shop", f"1.{number}", code, day=f"2025-0{number + 1}-01")


def told(done):
    return [(claim["kind"], claim["before"], claim["after"]) for claim in done.json["claims"]]


def has_much_to_tell(world):
    states = [one.state for one in world.shop.values()]
    has_backport = list(world.shop) != sorted(world.shop)
    is_plain = world.style == "raises" and world.rate == 1 and worlds.UNINSTALLABLE not in states
    is_reported = world.shop[world.reported].state == worlds.BUG
    return is_plain and is_reported and has_backport and len(set(states)) > 2 and len(states) < 7


@pytest.mark.parametrize("number", range(2))
def test_a_generated_history_end_to_end(repro, index, triage, number):
    histories = (worlds.history(seed) for seed in range(5000))
    world = [one for one in histories if len(one.shelf) == 1 and has_much_to_tell(one)][number]
    for one in world.shop.values():
        body = worlds.CODE.get(one.state, "raise KeyError('no shelf holds this item')")
        index.add("shop", one.version, f"def total(_): {body}", one.day, one.is_yanked)

    assert triage(REPORT.replace("1.2", world.reported)).code == 0
    record = read_case_records(Workspace(repro.root), ["bug"])["bug"]
    answer = answer_for(record)
    assert not list(oracle.false_claims(world, answer, [*record.cells, *record.search_cells]))
    assert not list(oracle.omissions(world, answer))


def test_the_reported_release_passes_and_the_newest_fails(repro, index, triage):
    publish(index, GOOD, GOOD, GOOD, BAD)
    done = triage()
    assert (done.json["reproduced"], done.json["outcome"]) == (True, "reproduced")
    assert "(the report has shop 1.2)" in done.json["reply"].partition("\n")[0]
    assert told(done)[:2] == [("broke", "1.2", "1.3"), ("still_fails", None, "1.3")]

    for cell in done.json["claims"][0]["cells"]:
        assert repro("log", "--cell", cell).code == 0
    repro.run("bug", "shop=1.0")
    assert repro("list", "--json").json["cases"][0]["outcome"] == "reproduced"


def test_the_posted_script_and_its_command_show_the_bug(repro, index, triage):
    cart = "class Cart(dict):\n def add(self, k): self[k.upper()] = 1\n def price(self, k): self[k]"
    publish(index, cart, cart, cart)
    script = "import shop\ncart = shop.Cart()\nadded = cart.add('tea')\ncart.price('tea')\n"
    reply = triage(f"shop 1.2\n```python\n{script}```\n```\nKeyError: 'tea'\n```\n").json["reply"]
    assert f"```python\n{script}```" in reply

    repro.write("repro.py", script)
    _, *words = shlex.split(re.search(r"```sh\n(.*)\n", reply)[1])
    words[words.index("--python") + 1] = sys.executable  # uv would download one
    done = subprocess.run(
        [uv.find_uv_bin(), *words], cwd=repro.root, env=repro.env, capture_output=True, text=True
    )
    assert done.stderr.endswith("KeyError: 'tea'\n")


def test_a_reverted_commit_is_not_the_culprit_and_a_fix_may_await_its_release(repro, shop, triage):
    shop.commit("First try", BAD)
    for _ in range(4):
        shop.commit("Docs")
    shop.commit("Take it back", GOOD)
    guilty = shop.commit("Second try", BAD + "# again\n")
    shop.release("1.4", "2025-05-01")
    fix = shop.commit("Mend it", GOOD)
    claims = triage(REPORT.replace("1.2", "1.4")).json["claims"]
    commits = {(claim["kind"], claim["after"]): claim["commit"] for claim in claims}
    assert commits["broke", "1.4"] == guilty
    assert commits["fixed_unreleased", "main"] == fix
    assert ("still_fails", "1.4") not in commits


@pytest.mark.parametrize("fault", [503, "notice"])
def test_an_outage_gives_no_reply_and_the_same_command_goes_on(index, triage, fault):
    publish(index, GOOD, GOOD, BAD)
    index.faults.append(("/simple/", fault, 10**6))
    done = triage()
    assert (done.code, done.json["outcome"], done.json["reply"]) == (3, "no_answer", "")
    index.faults.clear()
    assert ("broke", "1.1", "1.2") in told(triage())


def test_a_killed_triage_goes_on_and_another_report_is_refused(repro, index, triage):
    publish(index, GOOD, GOOD, BAD)
    repro.write("issue.md", REPORT)
    process = repro.start("triage", "issue.md", "--name", "bug", "--subject", "shop")
    next(line for line in process.stderr if line.startswith(b"2. "))
    process.send_signal(signal.SIGKILL)
    process.communicate()
    assert ("broke", "1.1", "1.2") in told(triage())

    refused = triage(REPORT + "More.")
    assert (refused.code, refused.json["exit_code"]) == (2, 2)
    assert "exists already" in refused.json["error"]


def test_a_workaround_that_the_reporter_denies_is_not_offered(index, triage):
    publish(index, BAD, BAD, BAD)
    denied = "I tried this workaround, but it does not help:\n\n```python\nimport shop\n```\n"
    assert told(triage(REPORT + denied)) == [("still_fails", None, "1.2")]
