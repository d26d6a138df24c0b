"""`repro try`, `triage --script` and `skill`: an agent that has only a shell."""

import re
import shlex

import pytest

RAISES = "import shop\nshop.find('pen')\n"
ASSERTS = "import shop\nassert shop.total([1, 2]) == 3\n"
REPORT = "Totals are one too high, and finding gives\n\nKeyError: 'no shelf holds this item'\n"


@pytest.fixture
def tried(repro):
    def run(script, *words):
        return repro("try", "-", *words, "--json", given=script.encode())

    return run


def test_it_exits_as_git_bisect_expects(tried):
    assert tried(RAISES, "shop=1.0").code == 0
    assert tried(RAISES, "shop=1.1").code == 1
    assert tried(RAISES, "shop=9.9").code == 125
    assert tried(RAISES, "shop=1.1", "--symptom", "exception=TypeError").code == 125


def test_a_failure_has_its_line_its_evidence_and_its_log(repro, tried):
    found = tried(RAISES, "shop=1.1", "--report", repro.write("report.md", REPORT)).json
    assert found["subject"] == {"name": "shop", "version": "1.1"}
    assert found["failing_line"] == "shop.find('pen')"
    assert found["evidence"]["quoted"]
    assert found["evidence"]["through_subject"]
    assert "no shelf holds" in repro("log", "--cell", found["cell"]).out
    assert [path.name for path in repro.root.iterdir()] == ["report.md"]


def test_an_assertion_is_evidence_once_another_release_is_right(tried, tmp_path):
    script = f"{ASSERTS}{str(tmp_path)!r}\n"  # its own, since the tests share earlier tries
    assert not any(tried(script, "shop=1.1").json["evidence"].values())
    assert tried(script, "shop=1.2").json["evidence"]["contrast"]


def test_a_release_gets_a_python_that_it_has_a_file_for_unless_one_is_named(index, tried):
    index.add("relic", "1.0", python="<3.9", day="2020-01-01")
    assert tried("import relic", "relic=1.0").json["python"].startswith("3.8.")
    assert tried("import relic", "relic=1.0", "python=3.11").json["verdict"] == "unbuildable"


def test_the_answer_stays_small_whatever_the_script_prints(tried):
    done = tried("print('错\\x01' * 99999)\nraise ValueError('误' * 9999)  # " + "长" * 999)
    assert done.json["verdict"] == "fail"
    assert len(done.out.encode()) < 1500


def test_the_script_is_in_the_sandbox(repro, tried):
    secret = repro.write("secret.txt", "the key")
    assert "the sandbox does not show" in tried(f"open({str(secret)!r})").json["reason"]


@pytest.mark.parametrize(
    ("words", "says"),
    [
        (["shop=1.0,1.1"], "one value"),
        (["--symptom", "exeption=KeyError"], "exception"),
        (["1.1"], "is no axis"),
    ],
)
def test_a_slip_is_named(repro, words, says):
    done = repro("try", "-", *words, given=RAISES.encode())
    assert done.code == 2
    assert says in done.err


def test_the_skills_commands_lead_to_the_reply(repro):
    repro.write("bug.py", ASSERTS)
    repro.write("report.md", REPORT)
    commands = re.findall(r"(?m)^ +repro (.*)$", repro("skill").out)
    trying, triage = (
        repro(*shlex.split(one.replace("PACKAGE=VERSION", "shop=1.1"))) for one in commands
    )
    assert trying.code == 1
    assert triage.out.startswith("**Reproduced** with shop 1.1")
    assert "**Broke** in shop 1.1" in triage.out
    assert "**Fixed** in shop 1.2" in triage.out


def test_a_script_that_fails_anywhere_blames_nobody(repro):
    script = repro.write("bug.py", "import shop\nassert shop.total([1, 2]) == 99\n")
    found = repro("triage", "-", "--script", script, "shop=1.1", "--json", given=REPORT.encode())
    assert found.json["outcome"] == "unconfirmed"
    assert "Not fixed" not in found.json["reply"]
