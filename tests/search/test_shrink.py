"""`repro shrink`, through the real command."""

import signal

import pytest

from support.project import eventually

SYMPTOM = {"exception": "KeyError"}

SMALLEST = """\
import app
table = {}
if app.VERSION != "1.3":
    table["key"] = 1
table["key"]
"""


def long_script():
    noise = ""
    for n in range(60):
        noise += f"    loss{n} = sum(range({n}))\n"
        noise += f"    history.append(loss{n})\n"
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
    assert found["script"] == SMALLEST
    assert found["dropped"] == ["spare"]
    assert (repro.root / "small.py").read_text() == SMALLEST
    assert (repro.root / "cases/bug/repro.py").read_text() == long_script()
    assert repro("shrink", "bug", "-o", "cases/bug/repro.py").code == 2


def test_shrink_keeps_the_best_so_far(repro, stack):
    slow_script = long_script().replace("import json", "import json, time; time.sleep(0.3)")
    repro.case(slow_script, base={"packages": {"app": "1.3"}}, symptom=SYMPTOM)
    no_time = repro("shrink", "bug", "-o", "none.py", "--budget", "0s", "--json")
    assert no_time.json["stopped"] == "budget"

    small = repro.root / "small.py"
    process = repro.start("shrink", "bug", "-o", "small.py", "--json")
    eventually(lambda: small.exists() and small.read_text().count("\n") < 100)
    process.send_signal(signal.SIGINT)
    done = repro.finish(process)
    assert done.code == 130
    assert done.json["script"] == small.read_text()

    repro.write("cases/bug/repro.py", small.read_bytes())
    assert repro.run().verdicts == ["fail"]


WRONG_TOTAL = """\
import lib
total = 0
total = lib.total([1, 2])
assert total == 3, 'wrong total'
"""


def test_shrink_finds_a_passing_release_and_so_keeps_the_bug(repro, index):
    index.add("lib", "1.0", "total = sum")
    index.add("lib", "1.1", "total = max")
    repro.case(WRONG_TOTAL, base={"packages": {"lib": "1.1"}}, symptom={"message": "wrong total"})
    found = repro("shrink", "bug", "-o", "small.py", "--json").json
    assert found["script"] == WRONG_TOTAL.replace("total = 0\n", "")
    assert found["packages"] == {"lib": "1.1"}
    assert found["passes_in"]["packages.lib"] == "1.0"


@pytest.mark.parametrize(
    ("script", "symptom"),
    [
        (WRONG_TOTAL, {"exception": "AssertionError"}),
        ("import lib\ntotal = 2\ntotal = lib.total([1, 2])\nprint(total)\n", {"prints": "2"}),
        ("import lib\nif lib.total([1, 2]) != 3:\n    print('BUG')\n", {"output": "BUG"}),
    ],
)
def test_with_no_passing_cell_shrink_keeps_the_call(repro, index, script, symptom):
    index.add("lib", "1.1", "total = max")
    repro.case("spare = 1\n" + script, base={"packages": {"lib": "1.1"}}, symptom=symptom)
    found = repro("shrink", "bug", "-o", "small.py", "--json").json
    assert found["script"] == script
    assert found["passes_in"] is None
    assert found["dropped"] == []


def test_shrink_does_not_trade_the_bug_for_a_misuse(repro, index):
    library = "def use(rows): raise ValueError('the bug' if rows else 'no rows')"
    index.add("lib", "1.1", library)
    script = "import lib\nrows = []\nrows.append(1)\nlib.use(rows)\n"
    repro.case(script, base={"packages": {"lib": "1.1"}}, symptom={"exception": "ValueError"})
    assert repro("shrink", "bug", "-o", "small.py", "--json").json["script"] == script


def test_shrink_keeps_the_text_of_a_script_with_an_encoding_declaration(repro):
    script = "# coding: cp1251\nspare = 1\nprint('привет')\n"
    repro.case(script.encode("cp1251"), symptom={"prints": "привет"})
    repro("shrink", "bug", "-o", "small.py")
    assert (repro.root / "small.py").read_text("utf-8") == "print('привет')\n"
