"""From all that is stored of a case to its answer. Only this module says "reproduced"."""

from __future__ import annotations

from packaging.version import Version

from harness.model.answer.claims import claims_of
from harness.model.answer.definition import Answer, AnswerOutcome, Behaviour
from harness.model.answer.edges import output_changes
from harness.model.answer.evidence import Failure, failing_line, grade, stops_at_a_gap
from harness.model.answer.record import CaseRecord
from harness.model.answer.results import Results
from harness.model.case.axis import Axes
from harness.model.case.definition import Case
from harness.model.case.package_spec import as_version
from harness.model.case.pythons import minor_of
from harness.model.results.history import ReleaseHistory
from harness.model.results.run import Attempt, CellResult
from harness.record import replace


def answer_for(record: CaseRecord) -> Answer:
    """A pure function: the same record gives the same answer, on any day and any machine."""
    results = Results(record)
    answer = _of_failure(results, results.failing) if results.failing else _of_no_failure(results)
    intake, follow_up = record.intake, record.follow_up
    is_compared = record.case.compares_outputs or bool(record.output_bisections)
    unfinished = [
        *(intake.unfinished if intake else ()),
        *(follow_up.unfinished if follow_up else ()),
    ]
    return replace(
        answer,
        claims=(*answer.claims, *output_changes(results)),
        newest=results.side(results.newest) if results.newest else None,
        swapped=_swapped(intake.reported, answer.headline.cell)
        if intake and answer.headline
        else {},
        unfinished=tuple(unfinished),
        failed=follow_up.failed if follow_up else (),
        left_out=record.left_out,
        is_of_outputs=is_compared and not record.case.symptoms,
        writer=intake.writer if intake else None,
    )


def _of_failure(results: Results, failing: CellResult) -> Answer:
    intake = results.record.intake
    is_in_report = results.case.trusted or intake is None or intake.is_quoted
    evidence = grade(results, Failure(results.case, failing), is_in_report)
    attempt = failing.first_failure if failing.attempts else Attempt()
    claims = claims_of(results)
    is_reproduced = evidence.is_enough or results.case.trusted  # which is its own report
    if not is_reproduced:  # then nobody is blamed
        changes = [claim for claim in claims if claim.kind == "changed"]
        claims = tuple(replace(claim, commit=None, culprits=()) for claim in changes)
    base = results.base
    return Answer(
        case=results.case.name,
        outcome="reproduced" if is_reproduced else "unconfirmed",
        evidence=evidence,
        claims=claims,
        headline=results.side(failing),
        base=results.side(base) if base and not base.fails else None,
        failing_line=failing_line(results.case, failing, attempt),
        oldest_failing=_oldest_failing(results),
        releases_tried=_releases_tried(results),
    )


def _of_no_failure(results: Results) -> Answer:
    case, intake = results.case, results.record.intake
    cells = [cell for cell in results.cells if not cell.role]
    ran = [cell for cell in cells if results.behaviour(cell) is not Behaviour.UNKNOWN]
    whole = [cell for cell in ran if not _shows_a_gap(case, cell)]
    shown = results.nearest(whole or ran)
    # Where the report's own environment met a fault, another one's pass would mislead.
    faulty = [cell for cell in results.record.current_cells if _met_a_fault(cell)]
    nearest = results.nearest([*ran, *faulty])
    fault = nearest.reason if nearest in faulty and nearest else None
    if intake and intake.fault and (case.draft or not shown):
        fault = intake.fault

    outcome: AnswerOutcome
    lacks_its_data = intake and intake.need and intake.need.stops_it
    if fault or not (shown or case.draft or lacks_its_data):
        outcome, shown = "no_answer", None
        unstarted = results.nearest(cells)
        fault = fault or (unstarted.reason if unstarted else "no cell has come to an end")
    else:
        outcome = "not_reproduced" if whole and not case.draft else "needs_information"
    return Answer(
        case=case.name,
        outcome=outcome,
        headline=results.side(shown) if shown else None,
        fault=fault,
        questions=intake.questions if intake and not fault else (),
    )


def _met_a_fault(cell: CellResult) -> bool:
    return not cell.role and (cell.transient or any(one.needs_network for one in cell.attempts))


def _shows_a_gap(case: Case, cell: CellResult) -> bool:
    return not case.trusted and cell.verdict != "pass" and stops_at_a_gap(cell.attempts[0])


def _swapped(reported: Axes, cell: CellResult) -> dict[str, str]:
    had = cell.resolved | {"python": minor_of(cell.python or ""), "platform": cell.axes["platform"]}
    had["implementation"] = "CPython"
    swapped = {}
    for key, value in reported.items():
        used = had.get(key)
        if (
            used
            and used != value
            and not (as_version(used) and as_version(used) == as_version(value))
        ):
            swapped[key] = value
    return swapped


def _tried_releases(results: Results) -> dict[str, Behaviour]:
    """What each of the subject's releases shows, under the failing cell's conditions."""
    by_release: dict[str, list[CellResult]] = {}
    for cell in results.comparable:
        if results.subject and (release := cell.release_of(results.subject)):
            by_release.setdefault(release, []).append(cell)
    behaviours = {one: results.behaviour(results.best_of(some)) for one, some in by_release.items()}
    return {one: shown for one, shown in behaviours.items() if shown is not Behaviour.UNKNOWN}


def _history(results: Results) -> ReleaseHistory | None:
    return results.record.history_of(results.subject.bare_key) if results.subject else None


def _oldest_failing(results: Results) -> str | None:
    tried = _tried_releases(results)
    if len(tried) < 2 or not _history(results):
        return None
    oldest = min(tried, key=Version)
    return oldest if tried[oldest] is Behaviour.FAILS else None


def _releases_tried(results: Results) -> tuple[int, int] | None:
    history = _history(results)
    finals = history.finals if history else []
    tried = _tried_releases(results).keys() & set(finals)
    return (len(tried), len(finals)) if len(tried) < len(finals) else None
