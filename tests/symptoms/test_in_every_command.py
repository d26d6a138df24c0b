"""`prints`, `healthy` and `warning` in the searches, the night and an export."""

import subprocess
import sys

import pytest

SCRIPT = "import app\nunused = 42\nprint(app.work())\n"
WARNS = "import warnings; warnings.warn('old ways', DeprecationWarning); return 5"
# The body of `work` while it is good and once it is bad, the case's keys, and a sign of the bug.
KINDS = {
    "prints": (
        "return 42",
        "return 4",
        {"symptom": {"prints": "4"}, "healthy": {"prints": "42"}},
        "4\n",
    ),
    "warning": ("return 5", WARNS, {"symptom": {"warning": "Warning"}}, "old ways"),
    "healthy": (
        "raise TypeError",
        "raise KeyError",
        {"symptom": {"exception": "KeyError"}, "healthy": {"exception": "TypeError"}},
        "KeyError",
    ),
}


@pytest.mark.parametrize("kind", KINDS)
def test_each_command_follows_the_symptom(repro, index, kind):
    good, bad, keys, sign = KINDS[kind]
    base = {"python": sys.executable, "packages": {"app": "*"}}
    repro.case(SCRIPT, base=base, **keys)
    for version in ("1.0", "1.1"):
        index.add("app", version, f"def work(): {good}")
    assert set(repro("nightly", "--json").verdicts) == {"pass"}
    for version in ("1.2", "1.3"):
        index.add("app", version, f"def work(): {bad}")
    change, *_ = repro("nightly", "--json").json["changes"]
    assert change["culprits"] == [{"axis": "packages.app", "before": "1.1", "after": "1.3"}]

    (edge,) = repro("bisect", "bug", "--json").json["edges"]
    assert (edge["change"], edge["after"]) == ("broke", "1.2")
    assert repro("explain", "bug", "--json").json["pin"] == "app==1.1"
    shrunk = repro("shrink", "bug", "-o", "small.py", "--json").json
    assert shrunk["script"] == "import app\nprint(app.work())\n"

    script = repro.write("out.py", repro("export", "bug").out.encode())
    command = [sys.executable, "-m", "uv", "run", "--no-cache", "-p", sys.executable, script]
    done = subprocess.run(command, env=repro.env, capture_output=True, text=True, timeout=200)
    assert sign in done.stdout + done.stderr
