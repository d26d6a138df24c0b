"""The reply to an issue, in Markdown: the answer, the script, and the tables behind them."""

from __future__ import annotations

from collections.abc import Iterator

from harness.model.answer.definition import Answer
from harness.model.answer.record import CaseRecord
from harness.model.text.privacy import Censor
from harness.render import findings, words
from harness.render.answer import answer_paragraphs
from harness.render.markdown import COMMENT_BYTES, case_tables, code_block, escape, inline_code
from harness.render.pivot import view_case
from harness.render.reply.checking import script_and_command
from harness.workspace.stored.published import censor_for_case

# Rows of a table, and characters of a script or a search's result: ever fewer, until it fits.
_ROOM = ((None, 20_000), (40, 8_000), (8, 2_000), (0, 0))
_MOST_TRIED = 12


def reply(answer: Answer, record: CaseRecord, censor: Censor) -> str:
    """The reply, cut to fit one comment. `censor` knows this machine."""
    censor = censor_for_case(censor, record.case, (*record.cells, *record.search_cells))
    for most_rows, room in _ROOM:
        text = "\n\n".join(_parts(answer, record, censor, most_rows, room)) + "\n"
        if len(text.encode()) <= COMMENT_BYTES:
            return text
    whole_lines = text.encode()[:COMMENT_BYTES].rpartition(b"\n")[0]
    return whole_lines.decode() + "\n"


def _parts(
    answer: Answer, record: CaseRecord, censor: Censor, most_rows: int | None, room: int
) -> Iterator[str]:
    case = record.case
    yield from answer_paragraphs(censor.stored(answer), case.subject)
    if answer.headline and answer.headline.cell.fails:
        if signs := " or ".join(map(str, case.healthy)):
            yield f"A run counts as right if it ends so: {inline_code(censor.text(signs)[:300])}"
        yield from script_and_command(record, answer.headline.cell, censor, room)
    else:
        yield from _what_was_tried(answer, record, censor)

    cells = list(map(censor.stored, record.current_cells))
    if cells and most_rows != 0 and not case.draft:
        view = view_case(case.name, censor.stored(case.summary), cells, outputs=())
        yield _folded(f"Environments: {words.verdict_counts(cells)}", case_tables(view, most_rows))

    results = [findings.bisection_lines(censor.stored(one)) for one in record.bisections]
    if record.explanation:
        results.append(findings.explanation_lines(censor.stored(record.explanation)))
    if results and room and answer.outcome == "reproduced":  # a search names culprits
        text = "\n\n".join("\n".join(lines) for lines in results)
        yield _folded("Searches", code_block(text[:room], "text"))


def _what_was_tried(answer: Answer, record: CaseRecord, censor: Censor) -> Iterator[str]:
    case = record.case
    if symptoms := " or ".join(map(str, case.symptoms)):
        yield f"The symptom that was looked for: {inline_code(censor.text(symptoms)[:300])}"
    tried = [censor.text(one)[:300] for one in record.intake.tried] if record.intake else []
    yield from _listed("What was tried:", list(map(inline_code, dict.fromkeys(tried))))
    differences = map(censor.text, case.differs_from_report if answer.headline else ())
    yield from _listed("How that differs from the report:", list(map(escape, differences)))
    questions = [_question(censor.text(question)) for question in answer.questions]
    yield from _listed("To go on, we need to know:", questions)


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
