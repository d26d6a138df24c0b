"""Model-written reports of real bugs, each with its measured bad and good release."""

import json
from pathlib import Path

import pytest

from support.needs import need_sandbox

REPORTS = sorted((Path(__file__).parent / "real_bugs").glob("*.md"))


@pytest.mark.slow
@pytest.mark.parametrize("path", REPORTS, ids=lambda path: path.stem)
def test_it_fails_with_no_edit_and_passes_on_the_good_release(repro, path):
    need_sandbox()
    repro.use_real_index()
    truth = json.loads(path.with_suffix(".json").read_text("utf-8"))
    context = ("--subject", truth["subject"], "--date", truth["date"]) if "date" in truth else ()
    done = repro("import", path, "--name", "new", "--run", "--json", *context)
    first = done.cells[0]
    assert first["verdict"] == "fail", done.err
    assert first["installed"][truth["subject"]] == truth["bad"]

    good = repro.run("new", f"packages.{truth['subject']}={truth['good']}", "as_of=release")
    assert good.verdicts == ["pass"], good.cell["reason"]
