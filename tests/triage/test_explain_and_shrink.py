import signal

import pytest

from support.project import eventually

SYMPTOM = {"exception": "KeyError"}


@pytest.fixture
def stack(index):
    for number in range(8):
        index.add("app", f"1.{number}", "import deep", requires=["deep", "idle"], day="2020-02-01")
        index.add("deep", f"1.{number}", day="2020-01-01" if number <= 2 else "2021-01-01")
        index.add("idle", f"1.{number}")


def test_explain_names_a_transitive_package_and_clears_the_rest(repro, stack):
    script = "import app, os\nif app.deep.VERSION < '1.5' and os.environ['MODE'] != 'safe': raise KeyError"
    base = {"packages": {"app": "1.3"}, "env": {"MODE": "fast", "N": "1"}}
    repro.case(
        script, base=base, matrix=[{"env": {"MODE": "safe"}}, {"env": {"N": "2"}}], symptom=SYMPTOM
    )
    found = repro("explain", "bug", "--json").json
    factors = [(one["axis"], one["failing"], one["passing"]) for one in found["factors"]]
    assert factors == [("env.MODE", "fast", "safe"), ("packages.deep", "1.2", "1.5")]
    assert found["cleared"] == ["env.N", "packages.app"] and "packages.idle" not in found["tried"]
    assert repro("explain", "bug").out.rstrip().endswith("pip install deep==1.5")


def test_explain_minimises_to_a_passing_cell_when_no_single_change_cures(repro, stack):
    script = "import app, idle\nif not (app.VERSION > '1.3' and app.deep.VERSION > '1.3'): raise KeyError"
    repro.case(script, base={"packages": {"app": "1.3"}}, symptom=SYMPTOM)
    assert repro("explain", "bug").code == 1
    good = ["--good", "app=1.6", "--good", "as_of=today", "--good", "packages.idle=1.0"]
    found = repro("explain", "bug", "--json", *good).json
    assert [one["axis"] for one in found["factors"]] == ["packages.app", "packages.deep"]
    assert found["pin"] == "app==1.6 deep==1.7"


def test_explain_says_what_its_bound_left_untried(repro, stack):
    repro.case("import app; raise KeyError", base={"packages": {"app": "1.3"}}, symptom=SYMPTOM)
    found = repro("explain", "bug", "--json", "--max-runs", "2").json
    assert (
        found["runs"] == 2
        and set(found["untried"]) == {"packages.app", "packages.deep"}
        and not found["cleared"]
    )


def test_explain_needs_a_failing_cell(repro):
    repro.case("raise OSError", symptom=SYMPTOM)
    done = repro("explain", "bug")
    assert done.code == 1 and "`error`" in done.err


def long_script():
    noise = "".join(
        f"    loss{n} = sum(range({n}))\n    history.append(loss{n})\n" for n in range(60)
    )
    return f'''\
"""Trains a model."""
import json
import app
import idle


def report(values):
    print(json.dumps(values), idle.VERSION)


def main():
    history = []
{noise}
    table = {{}}
    # The line that the healthy cell needs:
    if app.VERSION != "1.3":
        table["key"] = 1
    for epoch in range(3):
        report(history)
        table["key"]


if __name__ == "__main__":
    main()
'''


def test_shrink_keeps_the_symptom_and_the_passing_cell(repro, index, stack):
    index.add("spare", "1.0")
    base = {"packages": {"app": "1.3", "spare": "1.0"}}
    repro.case(long_script(), base=base, matrix=[{}, {"packages": {"app": "1.4"}}], symptom=SYMPTOM)
    found = repro("shrink", "bug", "-o", "small.py", "--json").json
    expected = (
        'import app\ntable = {}\nif app.VERSION != "1.3":\n    table["key"] = 1\ntable["key"]\n'
    )
    assert (repro.root / "small.py").read_text() == found["script"] == expected
    assert (
        found["dropped"] == ["spare"]
        and (repro.root / "cases/bug/repro.py").read_text() == long_script()
    )
    assert repro("shrink", "bug", "-o", "cases/bug/repro.py").code == 2


def test_shrink_keeps_the_best_so_far(repro, stack):
    repro.case(
        long_script().replace("import json", "import json, time; time.sleep(0.3)"),
        base={"packages": {"app": "1.3"}},
        symptom=SYMPTOM,
    )
    assert (
        repro("shrink", "bug", "-o", "none.py", "--budget", "0s", "--json").json["stopped"]
        == "budget"
    )
    process, small = (
        repro.start("shrink", "bug", "-o", "small.py", "--json"),
        repro.root / "small.py",
    )
    eventually(lambda: small.exists() and small.read_text().count("\n") < 100)
    process.send_signal(signal.SIGINT)
    done = repro.finish(process)
    assert (done.code, done.json["script"]) == (130, small.read_text())
    repro.write("cases/bug/repro.py", small.read_bytes())
    assert repro.run().verdicts == ["fail"]
