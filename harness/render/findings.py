"""What searches and diffs found, as a few lines that are fit to paste into an issue."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from harness.model.axes import short_name
from harness.model.findings import Bisection, Edge, Explanation, Shrunk
from harness.model.result import Change, Culprit
from harness.model.text import count
from harness.render.words import move, setting, settings, short_value


def _some(values: Sequence[str], most: int = 8) -> str:
    shown = [short_value(value) for value in values]
    return (
        ", ".join(shown)
        if len(shown) <= most
        else f"{shown[0]} to {shown[-1]} ({len(shown)} values)"
    )


def _edge_lines(axis: str, edge: Edge) -> Iterator[str]:
    def dated(value: str) -> str:
        return setting(axis, value) + (f" ({edge.days[value]})" if value in edge.days else "")

    first, second = (
        ("last good", "first bad") if edge.change == "broke" else ("last bad", "first good")
    )
    yield f"{edge.change.capitalize()}{' somewhere in this interval' if edge.untested else ''}:"
    yield f"- {first}{' that could be tested' if edge.untested else ''}: {dated(edge.before)}"
    yield f"- {second}{' that could be tested' if edge.untested else ''}: {dated(edge.after)}"
    if edge.untested:
        yield f"- untested between them: {_some(edge.untested)}"
    if edge.culprits:
        cleared = axis != "as_of" and all(culprit.axis != axis for culprit in edge.culprits)
        named = " together with ".join(map(move, edge.culprits))
        yield f"- culprit: {named}" + (f" (not {short_name(axis)} itself)" if cleared else "")
    if edge.companions:
        yield f"- moved with it, as the packages require: {', '.join(map(move, edge.companions))}"
    if uploads := [
        f"{what} on {day}"
        for what, day in edge.days.items()
        if what not in (edge.before, edge.after)
    ]:
        yield f"- uploaded: {', '.join(uploads)}"
    yield from (f"- {link}" for link in edge.links)


def _footer(found: Bisection | Explanation) -> Iterator[str]:
    if found.learnt_symptom:
        yield f"The case has no symptom; this one was learnt from the failing cell: {found.learnt_symptom}."
    if found.runner == "wine":
        yield "Run under Wine, not on Windows itself."
    yield f"Repeat with: {found.command}"


def bisection_lines(found: Bisection) -> Iterator[str]:
    searched = f"{count(found.values, 'value')} of {short_name(found.axis)}"
    yield f"{found.case}, over {searched} in {count(found.probes, 'probe')}"
    for edge in found.edges:
        yield from _edge_lines(found.axis, edge)
    if not found.edges:
        seen = {
            verdict: [v for v, got in found.verdicts.items() if got == verdict]
            for verdict in ("fail", "pass")
        }
        said = [f"{verdict} at {_some(values)}" for verdict, values in seen.items() if values]
        yield f"No change found: {'; '.join(said) or 'no value gave evidence'}."
    by_reason: dict[str, list[str]] = {}
    for value, reason in found.reasons.items():
        by_reason.setdefault(reason, []).append(value)
    for reason, values in list(by_reason.items())[:5]:
        yield f"No evidence at {_some(values)}: {reason}"
    if len(by_reason) > 5:
        yield f"No evidence at {_some([value for values in list(by_reason.values())[5:] for value in values])} either."
    if found.confidence is not None:
        rate = f"The bug is flaky ({found.failure_rate:.0%} of attempts fail)"
        yield f"{rate}: each pass is {found.repeats} clean attempts, for a confidence of {found.confidence:.0%}."
    if len(found.verdicts) < found.values and not found.edges:
        yield "Not every value was tried; --all does that."
    yield from (f"Note: {note}" for note in found.notes)
    yield from _footer(found)


def explanation_lines(found: Explanation) -> Iterator[str]:
    yield f"{found.case}: " + (
        "the failure depends on" if found.factors else "no change that was tried cures the failure"
    )
    for factor in found.factors:
        along = (
            f" (with {', '.join(map(move, factor.together_with))})" if factor.together_with else ""
        )
        yield f"- {setting(factor.axis, factor.failing)} fails, {setting(factor.axis, factor.passing)} passes{along}"
    if found.cleared:
        yield "Cleared (it still fails with):"
    for axis in found.cleared:
        yield f"- {short_name(axis)} {', '.join(value for value, got in found.tried[axis].items() if got == 'fail')}"
    if found.undecided:
        yield "No evidence:"
    yield from (f"- {short_name(axis)}: {reason}" for axis, reason in found.undecided.items())
    if found.untried:
        left = "; ".join(
            f"{short_name(axis)} {', '.join(values)}" for axis, values in found.untried.items()
        )
        yield f"Left untried by --max-runs: {left}"
    if not found.factors:
        yield "If you know a cell that passes, name it with --good AXIS=VALUE."
    yield from _footer(found)
    if found.pin:
        yield f"To avoid the bug today: pip install {found.pin}"


def shrunk_lines(found: Shrunk, path: str) -> Iterator[str]:
    stopped = {"budget": " (the time budget ran out)", "interrupted": " (interrupted)"}.get(
        found.stopped or "", ""
    )
    yield f"{path}: {found.lines_before} lines down to {found.lines_after}, in {count(found.runs, 'run')}{stopped}"
    yield f"packages: {', '.join(f'{name} {value}' for name, value in found.packages.items()) or 'none'}"
    if found.dropped:
        yield f"not needed: {', '.join(found.dropped)}"
    yield (
        f"it still passes with {settings(found.passes_in)}"
        if found.passes_in
        else "the case has no passing cell to check it in"
    )


def _changed(culprit: Culprit) -> str:
    is_file = culprit.axis.startswith("files.")
    return f"{culprit.axis.removeprefix('files.')} changed" if is_file else move(culprit)


def under(change: Change) -> list[str]:
    """What changed under a cell."""
    return [
        *(move(Culprit(p.name, p.before, p.after)) for p in change.packages),
        *map(_changed, change.other),
    ]


def blame_text(change: Change) -> str:
    named = [_changed(culprit) for culprit in change.culprits]
    parts = [
        "confirmed" if change.confirmed else "",
        f"culprit: {' with '.join(named)}" if named else "",
        change.note,
    ]
    return "; ".join(filter(None, parts))


def change_lines(changes: Sequence[Change]) -> Iterator[str]:
    for change in changes:
        yield f"{change.case} {change.change} ({change.before} -> {change.after}): {settings(change.axes)}"
        yield f"  under it: {', '.join(under(change)) or 'nothing that was recorded'}"
        if text := blame_text(change):
            yield f"  {text}"
    if not changes:
        yield "No verdict changed."
