"""The answer to an issue, in Markdown. It says only what stored runs and searches show."""

from __future__ import annotations

from collections.abc import Iterator

from harness.model.case.axis import variables_of
from harness.model.text.privacy import Censor, is_secret
from harness.record import replace
from harness.render import findings, words
from harness.render.markdown import COMMENT_BYTES, case_tables, code_block, escape, inline_code
from harness.render.pivot import view_case
from harness.render.reply import answer, checking
from harness.workspace.stored.case_record import CaseRecord

# Rows of a table, and characters of a script or a search's result: ever fewer, until it fits.
_ROOM = ((None, 20_000), (40, 8_000), (8, 2_000), (0, 0))
_MOST_TRIED = 12


def reply(record: CaseRecord, folders: list[str]) -> str:
    """`folders` are this machine's, and are not named."""
    secrets = []
    for cell in record.cells:
        secrets += [
            one for name, one in variables_of(cell.axes).items() if is_secret(f"env.{name}")
        ]
    censor = Censor(folders, [secret for secret in secrets if len(secret) > 3])
    public = _censored(record, censor)
    for most_rows, most_characters in _ROOM:
        text = "\n\n".join(_parts(public, censor, most_rows, most_characters)) + "\n"
        if len(text.encode()) <= COMMENT_BYTES:
            return text
    whole_lines = text.encode()[:COMMENT_BYTES].rpartition(b"\n")[0]
    return whole_lines.decode() + "\n"


def _censored(record: CaseRecord, censor: Censor) -> CaseRecord:
    shrunk = record.shrunk
    return replace(
        record,
        cells=list(map(censor.stored, record.cells)),
        bisections=list(map(censor.stored, record.bisections)),
        explanation=record.explanation and censor.stored(record.explanation),
        shrunk=shrunk and checking.censored(shrunk, censor),
        intake=record.intake and censor.stored(record.intake),
    )


def _parts(record: CaseRecord, censor: Censor, most_rows: int | None, room: int) -> Iterator[str]:
    failing = answer.failing_cells(record)
    if failing:
        yield answer.reproduced(failing)
        if points := list(answer.findings(record)):
            yield "\n".join(f"- {point}" for point in points)
        yield from checking.script_and_command(record, failing[0], censor, room)
    else:
        yield from _not_reproduced(record, censor)
    if record.intake and record.intake.unfinished:
        steps = escape(", ".join(record.intake.unfinished))
        yield f"**Not known**, since the time ran out: {steps}."

    if record.cells and most_rows != 0 and not record.case.draft:
        summary = censor.stored(record.case.summary)
        view = view_case(record.case.name, summary, record.cells, outputs=())
        yield _folded(f"Environments: {words.tally(record.cells)}", case_tables(view, most_rows))
    results = list(map(findings.bisection_lines, record.bisections))
    if record.explanation:
        results.append(findings.explanation_lines(record.explanation))
    if results and room:
        text = "\n\n".join("\n".join(lines) for lines in results)
        yield _folded("Searches", code_block(text[:room], "text"))


def _not_reproduced(record: CaseRecord, censor: Censor) -> Iterator[str]:
    cells = [cell for cell in record.cells if not cell.role]
    if passing := [cell for cell in cells if cell.verdict == "pass"]:
        yield f"**Not reproduced** {answer.where(passing[0])}{answer.and_others(passing)}."
    else:
        yield "**Not reproduced, and not ruled out:** no run gave evidence either way."
    if symptoms := " or ".join(map(str, record.case.symptoms)):
        yield f"The symptom that was looked for: {inline_code(censor.text(symptoms)[:300])}"

    intake = record.intake
    tried = list(intake.tried) if intake else []
    for cell in [] if record.case.draft else cells:  # a draft is never run
        ending = ": ".join(filter(None, [words.verdict_text(cell), cell.reason]))
        tried.append(f"{words.settings(cell.axes)}: {ending}")
    yield from _listed("What was tried:", [inline_code(one[:300]) for one in dict.fromkeys(tried)])
    differences = map(censor.text, record.case.differs_from_report)
    yield from _listed("How that differs from the report:", list(map(escape, differences)))
    questions = intake.questions if intake and intake.questions else answer.USUAL_QUESTIONS
    yield from _listed("To go on, we need to know:", list(map(_question, questions)))


def _question(text: str) -> str:
    """The harness's own questions put a command between backticks."""
    return escape(text).replace("\\`pip freeze\\`", "`pip freeze`")


def _listed(heading: str, entries: list[str]) -> Iterator[str]:
    lines = [f"- {entry}" for entry in entries[:_MOST_TRIED]]
    if len(entries) > _MOST_TRIED:
        lines.append(f"- and {len(entries) - _MOST_TRIED} more")
    if lines:
        yield f"{heading}\n\n" + "\n".join(lines)


def _folded(summary: str, body: str) -> str:
    return f"<details><summary>{summary}</summary>\n\n{body.strip()}\n\n</details>"
