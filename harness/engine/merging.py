"""Joining the runs of shards, or of several machines, into one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace

from harness.engine.events import Listener, Note
from harness.engine.history import Earlier
from harness.errors import BadInput
from harness.model.result import CellResult, Run
from harness.workspace.runs import Runs, StoredRun


def _weight(result: CellResult) -> tuple[bool, ...]:
    """A real verdict beats `skipped`, and a sighting of the bug beats its absence."""
    return (
        result.verdict != "skipped",
        result.says_something,
        bool(result.attempts),
        result.verdict != "error",
        result.verdict != "pass",
    )


def _missing_shards(runs: Sequence[Run], tell: Listener) -> tuple[int, ...]:
    shards = Counter(run.shard for run in runs if run.shard)
    if len(counts := {count for _, count in shards}) > 1:
        raise BadInput(
            f"these runs are shards of different splits ({', '.join(map(str, sorted(counts)))}). Merge one split."
        )
    if len({run.plan for run in runs if run.shard}) > 1:
        tell(Note("the shards were planned from different cells, so some may be in none of them"))
    for (number, count), times in shards.items():
        if times > 1:
            tell(Note(f"shard {number}/{count} is doubled: it was given {times} times"))
    done = {run.shard for run in runs if run.finished}
    missing = tuple(
        number for count in counts for number in range(1, count + 1) if (number, count) not in done
    )
    for number in missing:
        tell(
            Note(
                f"shard {number}/{max(counts)} is missing"
                + (" in part" if (number, max(counts)) in shards else "")
            )
        )
    return missing


def merge(into: Runs, parts: Sequence[StoredRun], tell: Listener) -> Run:
    runs = [part.read() for part in parts]
    missing = _missing_shards(runs, tell)
    best: dict[str, Earlier] = {}
    for part, run in zip(parts, runs, strict=True):
        for result in run.cells:
            rival = best.setdefault(result.id, Earlier(part, run, result))
            if {result.verdict, rival.result.verdict} == {"pass", "fail"}:
                tell(
                    Note(
                        f"{result.case}: one cell passes in one run and fails in another; the failure is kept"
                    )
                )
            if _weight(result) > _weight(rival.result):
                best[result.id] = Earlier(part, run, result)
    cases = {}
    for earlier in best.values():
        if (
            earlier.result.case not in cases
            and (earlier.stored.folder / "cases" / earlier.result.case).is_dir()
        ):
            cases[earlier.result.case] = earlier.stored.case(earlier.result.case)
    stored, merged = into.create()
    merged = replace(
        merged,
        plan=runs[0].plan,
        machine=", ".join(dict.fromkeys(run.machine for run in runs)),
        nightly=all(run.nightly for run in runs),
        cases={name: summary for run in runs for name, summary in run.cases.items()},
        changes=tuple({change.id: change for run in runs for change in run.changes}.values()),
        missing_shards=missing,
    )
    stored.begin(merged, cases.values())
    cells = []
    for earlier in sorted(
        best.values(), key=lambda earlier: (earlier.result.case, earlier.result.number)
    ):
        try:
            finished = earlier.finished()
        except BadInput:  # a run.json that travelled without its folder
            cells.append(
                replace(
                    earlier.result,
                    log=None,
                    attempts=tuple(replace(a, log=None) for a in earlier.result.attempts),
                )
            )
        else:
            cells.append(stored.add(finished.result, finished.lock, finished.logs))
    unfinished = [run.id for run in runs if not run.finished and not run.shard]
    for name in unfinished:
        tell(Note(f"the run {name} is unfinished, so the merged one is too"))
    merged = replace(merged, cells=tuple(cells), finished=not unfinished)
    stored.end(merged)
    return merged
