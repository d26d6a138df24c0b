"""What searches and diffs found, as a few lines that are fit to paste into an issue."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from harness.model.results.outputs import diff_lines
from harness.model.results.run import Change, Commit, Culprit
from harness.model.results.runner import traits_of
from harness.model.results.searches import Bisection, Edge, Explanation, Factor, Shrunk
from harness.model.text.display import count, short_value
from harness.render.outputs import difference_lines
from harness.render.words import axis_label, move, setting, settings, tool_mark

_MOST_VALUES = 8
_MOST_REASONS = 5

# A `Culprit` that is one of the case's files has this before the file's name.
_FILE_PREFIX = "files."

# What the values on either side of an edge are called.
_SIDES = {
    "broke": ("last good", "first bad"),
    "fixed": ("last bad", "first good"),
}
_STOP_REASONS = {
    "budget": "the time budget ran out",
    "interrupted": "interrupted",
}


def bisection_lines(found: Bisection) -> Iterator[str]:
    """The result of `repro bisect`."""
    searched = f"{count(found.values, 'value')} of {axis_label(found.axis)}"
    yield f"{found.case}, over {searched} in {count(found.probes, 'probe')}"

    for edge in found.edges:
        yield from _edge_lines(found.axis, edge)
    if not found.edges:
        yield _no_change_line(found)
    yield from _no_evidence_lines(found.reasons)

    if found.confidence is not None:
        yield (
            f"The bug is flaky ({found.failure_rate:.0%} of attempts fail): "
            f"each pass is {found.repeats} clean attempts, "
            f"for a confidence of {found.confidence:.0%}."
        )
    if found.is_cut_short:
        yield "The time ran out before the search ended."
    elif not found.edges and len(found.verdicts) < found.values:
        yield "Not every value was tried; --all does that."
    for note in found.notes:
        yield f"Note: {note}"
    yield from _footer(found)


def _edge_lines(axis: str, edge: Edge) -> Iterator[str]:
    """One place where the verdict changes."""
    heading = edge.change.capitalize()
    before, after = _SIDES[edge.change]
    if edge.outputs:
        heading = "The output changes"
        before, after = "last with the old output", "first with the new output"
    elif edge.instead and edge.change == "broke":
        heading, before = "The symptom appears", "last without it"
    elif edge.instead:
        heading, after = "The symptom goes", "first without it"
    if edge.untested:
        heading += " somewhere in this interval"
        before += " that could be tested"
        after += " that could be tested"

    yield f"{heading}:"
    yield f"- {before}: {_side(axis, edge.before, edge)}"
    yield f"- {after}: {_side(axis, edge.after, edge)}"
    if edge.instead and not edge.outputs:
        yield f"- without the symptom, which is not known to be right: {edge.instead}"
    if edge.untested:
        yield f"- untested between them: {_value_list(edge.untested)}"
    if yanked := [value for value in edge.untested if value in edge.yanked]:
        yield f"- yanked among those: {_value_list(yanked)}"
    if edge.pre_releases:
        yield f"- pre-releases between them, which --pre tries: {_value_list(edge.pre_releases)}"
    if edge.culprits:
        yield _culprit_line(axis, edge)
    for commit in filter(None, (culprit.commit for culprit in edge.culprits)):
        yield f"- commit {short_value(commit.sha)}: {commit.subject} ({commit_facts(commit)})"
    if edge.companions:
        yield f"- moved with it, as the packages require: {_moves(edge.companions)}"

    uploads = []
    for release, day in edge.days.items():
        if release not in (edge.before, edge.after):
            uploads.append(f"{release} on {day}")
    if uploads:
        yield f"- uploaded: {', '.join(uploads)}"

    for link in edge.links:
        yield f"- {link}"
    if edge.next_command:
        yield f"- to find the commit: {edge.next_command}"
    yield from (f"- {line}" for line in difference_lines(edge.differences))
    if edge.outputs and edge.outputs[0] != edge.outputs[1]:
        yield from (f"    {line}" for line in diff_lines(*edge.outputs))


def _side(axis: str, value: str, edge: Edge) -> str:
    """Such as `numpy 1.2 (2020-01-31, yanked)`."""
    facts = []
    if value in edge.days:
        facts.append(edge.days[value])
    if value in edge.yanked:
        facts.append("yanked")
    text = setting(axis, value)
    if facts:
        text += f" ({', '.join(facts)})"
    return text


def commit_facts(commit: Commit) -> str:
    facts = [commit.author, commit.date]
    if commit.pull_request:
        facts.append(f"pull request #{commit.pull_request}")
    return ", ".join(facts)


def _culprit_line(axis: str, edge: Edge) -> str:
    culprits = edge.culprits
    line = "- culprit: " if edge.change == "broke" else "- fixed by: "
    if edge.instead:
        line = "- changed by: "
    line += " together with ".join(map(move, culprits))
    axis_is_blamed = any(culprit.axis == axis for culprit in culprits)
    # A date is never the culprit itself, so that goes without saying.
    if not axis_is_blamed and axis != "as_of":
        line += f" (not {axis_label(axis)} itself)"
    return line


def _no_change_line(found: Bisection) -> str:
    parts = []
    for verdict, output in (("fail", "the base cell's output"), ("pass", "another output")):
        if values := _values_with(verdict, found.verdicts):
            parts.append(f"{output if found.on_output else verdict} at {_value_list(values)}")
    seen = "; ".join(parts) or "no value gave evidence"
    return f"No change found: {seen}."


def _no_evidence_lines(reasons: Mapping[str, str]) -> Iterator[str]:
    """The values that could not be tested, grouped by reason."""
    values_by_reason = defaultdict(list)
    for value, reason in reasons.items():
        values_by_reason[reason].append(value)

    remaining = []
    for place, (reason, values) in enumerate(values_by_reason.items()):
        if place < _MOST_REASONS:
            yield f"No evidence at {_value_list(values)}: {reason}"
        else:
            remaining += values
    if remaining:
        yield f"No evidence at {_value_list(remaining)} either."


def explanation_lines(found: Explanation) -> Iterator[str]:
    """The result of `repro explain`."""
    if found.factors:
        yield f"{found.case}: the failure depends on"
    else:
        yield f"{found.case}: no change that was tried fixes the failure"
    for factor in found.factors:
        yield _factor_line(factor)

    headings = {
        "Cleared (it still fails with):": found.cleared,
        "Not cleared, since they moved only with others (--all tries each alone):": found.together,
    }
    for heading, axes in headings.items():
        if axes:
            yield heading
        for axis in axes:
            failing = _values_with("fail", found.tried[axis])
            yield f"- {_axis_with_values(axis, failing)}"

    if found.undecided:
        yield "No evidence:"
        for axis, reason in found.undecided.items():
            yield f"- {axis_label(axis)}: {reason}"

    if found.untried:
        untried = [_axis_with_values(axis, values) for axis, values in found.untried.items()]
        yield f"Not tried, for lack of runs or time: {'; '.join(untried)}"

    if not found.factors:
        yield "If you know a cell that passes, name it with --good AXIS=VALUE."
    yield from _footer(found)
    if found.workaround:
        yield f"To avoid the bug today: {found.workaround.command}"


def _factor_line(factor: Factor) -> str:
    failing = setting(factor.axis, factor.failing)
    passing = setting(factor.axis, factor.passing)
    line = f"- {failing} fails, {passing} passes{tool_mark(factor.builds)}"
    if factor.together_with:
        line += f" (with {_moves(factor.together_with)})"
    if factor.instead:
        line += f"; that {factor.instead}, which is not known to be right"
    return line


def _footer(found: Bisection | Explanation) -> Iterator[str]:
    if found.learnt_symptom:
        yield (
            "The case has no symptom; "
            f"this one was learnt from the failing cell: {found.learnt_symptom}."
        )
    runner = traits_of(found.runner)
    if runner.stands_in_for:
        yield f"Run under {runner.label}, not on {runner.stands_in_for} itself."
    yield f"Repeat with: {found.command}"


def shrunk_lines(found: Shrunk, path: str) -> Iterator[str]:
    """The result of `repro shrink`, which wrote its script to `path`."""
    sizes = f"{found.lines_before} lines down to {found.lines_after}"
    if not found.script:
        sizes = "empty, since the bug needs no script"
    headline = f"{path}: {sizes}, in {count(found.runs, 'run')}"
    if found.stopped in _STOP_REASONS:
        headline += f" ({_STOP_REASONS[found.stopped]})"
    yield headline

    packages = ", ".join(f"{name} {value}" for name, value in found.packages.items())
    yield f"packages: {packages or 'none'}"
    if found.dropped:
        yield f"not needed: {', '.join(found.dropped)}"

    if found.passes_in:
        yield f"it still passes with {settings(found.passes_in)}"
    elif found.script:
        yield "no cell that passes was found to check it in, so it may keep more than it needs"


def change_lines(changes: Sequence[Change]) -> Iterator[str]:
    """The cells whose verdicts differ between two runs."""
    if not changes:
        yield "No verdict changed."
    for change in changes:
        yield f"{change.case} {change_text(change)}: {settings(change.axes)}"
        differences = ", ".join(under(change)) or "nothing that was recorded"
        yield f"  under it: {differences}"
        if blame := blame_text(change):
            yield f"  {blame}"


def change_text(change: Change) -> str:
    """A change of verdict, such as `broke (pass -> fail)`."""
    return f"{change.change} ({change.before} -> {change.after})"


def under(change: Change) -> list[str]:
    """What changed under a cell: its packages first, then its interpreter, files and the like."""
    texts = []
    for package in change.packages:
        texts.append(move(Culprit(package.name, package.before, package.after)))
    for other in change.other:
        texts.append(_difference(other))
    return texts


def blame_text(change: Change) -> str:
    """What a nightly run found out about a change."""
    parts = []
    if change.confirmed:
        parts.append("confirmed")
    if change.culprits:
        parts.append("culprit: " + " with ".join(map(_difference, change.culprits)))
    if change.note:
        parts.append(change.note)
    return "; ".join(parts)


def _difference(culprit: Culprit) -> str:
    if culprit.axis.startswith(_FILE_PREFIX):
        # Its values are hashes, which would tell a reader nothing.
        return f"{culprit.axis.removeprefix(_FILE_PREFIX)} changed"
    return move(culprit)


def _moves(culprits: Iterable[Culprit]) -> str:
    return ", ".join(map(move, culprits))


def _values_with(verdict: str, verdicts: Mapping[str, str]) -> list[str]:
    return [value for value in verdicts if verdicts[value] == verdict]


def _axis_with_values(axis: str, values: Iterable[str]) -> str:
    return f"{axis_label(axis)} {', '.join(values)}"


def _value_list(values: Sequence[str]) -> str:
    """All the values if they are few, and else the first and the last."""
    if len(values) <= _MOST_VALUES:
        return ", ".join(map(short_value, values))
    first = short_value(values[0])
    last = short_value(values[-1])
    return f"{first} to {last} ({len(values)} values)"
