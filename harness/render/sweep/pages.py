"""A sweep's page of the site, a page for each of its cases, and its table in each other form."""

from __future__ import annotations

import urllib.parse
from pathlib import Path

from harness.model.answer.evidence import script_of
from harness.model.answer.outcome import answer_for
from harness.model.results.sweep import Sweep, SweptIssue
from harness.model.text.privacy import Censor
from harness.render.answer import answer_paragraphs
from harness.render.jinja import case_page_stem, render_page, write_assets
from harness.render.reply import reply
from harness.render.sweep import table
from harness.system.files import read_inside, write_atomically
from harness.workspace.root import Workspace
from harness.workspace.stored.case_record import record_of_runs
from harness.workspace.stored.published import censor_for_case
from harness.workspace.stored.runs import to_json

# The verdict whose colour and sign a status takes. Any other has those of `skipped`.
_LOOKS = {
    "fixed": "pass",
    "still_fails": "fail",
    "reproduced": "fail",
    "changed": "flaky",
    "unconfirmed": "error",
}


def page_of(workspace: Workspace, name: str) -> Path:
    return workspace.site_folder / f"sweep-{name}.html"


def write_sweep(workspace: Workspace, sweep: Sweep, censor: Censor) -> None:
    sweep = censor.stored(sweep)
    front = page_of(workspace, sweep.name)
    folder = front.with_suffix("")
    write_assets(folder)
    shared = {"sweep": sweep, "table": table, "looks": _LOOKS}

    pages = {}
    for issue in sweep.issues:
        if details := _details(workspace, issue, censor):
            pages[issue.id] = name = f"{case_page_stem(issue.case or '')}.html"
            back = f"../{urllib.parse.quote(front.name)}"
            page = render_page("issue.html", pages="", front=back, issue=issue, **shared, **details)
            write_atomically(folder / name, page.encode())
    for stale in {page.name for page in folder.glob("*.html")} - set(pages.values()):
        (folder / stale).unlink()

    own = urllib.parse.quote(folder.name)
    page = render_page(
        "sweep.html", pages=f"{own}/", front=f"{own}.html", page_by_id=pages, **shared
    )
    write_atomically(front, page.encode())
    write_atomically(front.with_suffix(".md"), table.sweep_markdown(sweep).encode())
    write_atomically(front.with_suffix(".csv"), table.sweep_csv(sweep).encode())
    write_atomically(front.with_suffix(".json"), to_json(sweep))


def _details(workspace: Workspace, issue: SweptIssue, censor: Censor) -> dict[str, str] | None:
    record = issue.case and record_of_runs(workspace, issue.case, issue.basis.runs)
    if not record:
        return None
    answer, case = answer_for(record), record.case
    censor = censor_for_case(censor, case, record.cells)
    script = case.contents.get(script_of(case, {}) or "", b"")
    test = read_inside(workspace.root, issue.test) if issue.test else b""
    return {
        "answer": "\n\n".join(answer_paragraphs(censor.stored(answer), case.subject)),
        "reply": "" if answer.outcome == "no_answer" else reply(answer, record, censor),
        "script": censor.data(script).decode("utf-8", "replace"),
        "test": censor.data(test).decode("utf-8", "replace"),
    }
