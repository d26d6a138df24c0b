"""Joining the runs of shards, or of several machines, into one."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from harness.engine.events import Listener, Note
from harness.engine.runs.history import StoredResult
from harness.engine.runs.session import with_outputs
from harness.errors import BadInput
from harness.model.case.definition import Case
from harness.model.results.lock import digest
from harness.model.results.run import CaseSummary, CellResult, Change, Run
from harness.record import replace
from harness.workspace.stored.runs import Runs, StoredRun


def merge(into: Runs, parts: Sequence[StoredRun], tell: Listener) -> Run:
    runs = [part.read() for part in parts]
    missing_shards = _missing_shards(runs, tell)
    best = _best_results(zip(parts, runs, strict=True), tell)
    cases = _cases_of(best, tell)

    stored, merged = into.create()
    merged = replace(_with_facts_of(runs, cases, merged), missing_shards=missing_shards)
    stored.begin(merged, cases.values())
    best.sort(key=lambda one: (one.result.case, one.result.number))
    cells = tuple(_copy(one, stored) for one in best)

    # An unfinished shard is among the missing ones instead.
    unfinished = [run for run in runs if not run.finished and not run.shard]
    for run in unfinished:
        tell(Note(f"the run {run.id} is unfinished, so the merged one is too"))
    merged = with_outputs(replace(merged, cells=cells, finished=not unfinished), stored)
    stored.end(merged)
    return merged


def _missing_shards(runs: Sequence[Run], tell: Listener) -> tuple[int, ...]:
    given = Counter(run.shard for run in runs if run.shard)
    if not given:
        return ()
    count, *other_counts = sorted({count for _, count in given})
    if other_counts:
        splits = ", ".join(map(str, [count, *other_counts]))
        raise BadInput(f"these runs are shards of different splits ({splits}). Merge one split.")
    if len({run.plan for run in runs if run.shard}) > 1:
        tell(Note("the shards were planned from different cells, so some may be in none of them"))
    for (number, _), times in given.items():
        if times > 1:
            tell(Note(f"shard {number}/{count} is doubled: it was given {times} times"))

    finished = {run.shard for run in runs if run.finished}
    missing = []
    for number in range(1, count + 1):
        if (number, count) in finished:
            continue
        missing.append(number)
        how_much = " in part" if (number, count) in given else ""
        tell(Note(f"shard {number}/{count} is missing{how_much}"))
    return tuple(missing)


def _weight(result: CellResult) -> tuple[bool, ...]:
    """A real verdict beats `skipped`, and a mention of the bug beats its absence."""
    return (
        result.verdict != "skipped",
        result.says_something,
        bool(result.attempts),
        result.verdict != "error",
        result.verdict != "pass",
    )


def _best_results(parts: Iterable[tuple[StoredRun, Run]], tell: Listener) -> list[StoredResult]:
    """One result for each cell."""
    best: dict[str, StoredResult] = {}
    for stored, run in parts:
        for result in run.cells:
            candidate = StoredResult(stored, run, result)
            rival = best.setdefault(result.id, candidate).result
            if {result.verdict, rival.verdict} == {"pass", "fail"}:
                clash = "one cell passes in one run and fails in another"
                tell(Note(f"{result.case}: {clash}; the failure is kept"))
            if _weight(result) > _weight(rival):
                best[result.id] = candidate
    return list(best.values())


def _cases_of(results: Iterable[StoredResult], tell: Listener) -> dict[str, Case]:
    """The stored copy of each case, from the first run that has it unchanged."""
    sources: dict[str, dict[str, StoredResult]] = defaultdict(dict)
    for one in results:
        if one.result.case in one.run.cases:
            sources[one.result.case][one.run.id] = one

    cases = {}
    for name, by_run in sources.items():
        for one in by_run.values():
            with suppress(BadInput):
                cases[name] = one.stored.verified_case(name, one.run.cases[name])
                break
        versions = {digest(one.run.cases[name].files) for one in by_run.values()}
        if name not in cases:
            tell(Note(f"{name}: no run has its files unchanged, so it cannot be replayed"))
        elif len(versions) > 1:
            tell(Note(f"{name}: its files differ between the runs; a replay takes the first's"))
    return cases


def _with_facts_of(runs: Sequence[Run], cases: Mapping[str, Case], merged: Run) -> Run:
    summaries: dict[str, CaseSummary] = {}
    changes: dict[str, Change] = {}
    for run in runs:
        summaries.update(run.cases)
        changes.update({change.id: change for change in run.changes})
    for name, case in cases.items():  # a summary must describe the copy that is stored with it
        summaries[name] = case.summary
    return replace(
        merged,
        plan=runs[0].plan,
        tolerance=runs[0].tolerance,
        machine=", ".join(dict.fromkeys(run.machine for run in runs)),
        nightly=all(run.nightly for run in runs),
        cases=summaries,
        changes=tuple(changes.values()),
    )


def _copy(one: StoredResult, into: StoredRun) -> CellResult:
    if one.is_whole:
        return into.add(one.result, one.lock(), one.logs(), one.kept())
    attempts = tuple(replace(attempt, log=None) for attempt in one.result.attempts)
    return replace(one.result, log=None, attempts=attempts)
