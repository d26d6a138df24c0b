"""The top of a reply: where the bug shows, since when, whose fault it is, and what avoids it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from harness.model.case.axis import Axis, installables_of, variables_of
from harness.model.case.package_spec import as_version
from harness.model.case.pythons import minor_of
from harness.model.results.run import CellResult, Commit
from harness.model.results.runner import traits_of
from harness.model.results.searches import Bisection, Edge
from harness.model.text.display import count, short_value
from harness.render import words
from harness.render.markdown import escape, inline_code
from harness.workspace.stored.case_record import CaseRecord

USUAL_QUESTIONS = (
    "What does `pip freeze` print in the environment that fails?",
    "Which Python and operating system is this?",
    "Does the problem show with this very script, in a new environment?",
)
_SYSTEMS = {"linux": "Linux", "windows": "Windows", "macos": "macOS"}
_MOST_PACKAGES = 4
_LONGEST_QUOTE = 300


def failing_cells(record: CaseRecord) -> list[CellResult]:
    """The most like the case's base first."""
    base = record.case.base.items()
    cells = [cell for cell in record.cells if cell.verdict in words.REPRODUCING and not cell.role]
    return sorted(cells, key=lambda cell: len(base - cell.axes.items()))


def where(cell: CellResult) -> str:
    """Such as: with numpy 1.2 on Windows (under Wine), Python 3.8."""
    system = _SYSTEMS.get(cell.axes.get("platform", ""), "this system")
    runner = traits_of(cell.runner)
    if runner.stands_in_for:
        system += f" (under {runner.label}, not {runner.stands_in_for} itself)"
    parts = [system, f"Python {minor_of(cell.python)}" if cell.python else ""]
    parts += [f"{name}={value}" for name, value in variables_of(cell.axes).items()]
    packages = []
    for axis, typed in list(installables_of(cell.axes).items())[:_MOST_PACKAGES]:
        had = cell.by_axis.get(axis.bare_key, typed)
        is_unreleased = axis.name in cell.sources
        packages.append(f"{axis.label} {had}" + (" (not a release)" if is_unreleased else ""))
    start = f"with {', '.join(packages)} " if packages else ""
    return escape(f"{start}on {', '.join(filter(None, parts))}")


def and_others(cells: Sequence[CellResult]) -> str:
    return f", and in {count(len(cells) - 1, 'other environment')}" if len(cells) > 1 else ""


def reproduced(failing: Sequence[CellResult]) -> str:
    cell = failing[0]
    how_often = ""
    if cell.verdict == "flaky":
        failures = sum(attempt.outcome == "fail" for attempt in cell.attempts)
        how_often = f" in {failures} of {len(cell.attempts)} attempts,"
    quote = f": {inline_code(cell.reason[:_LONGEST_QUOTE])}" if cell.reason else "."
    return f"**Reproduced**{how_often} {where(cell)}{and_others(failing)}{quote}"


def findings(record: CaseRecord) -> Iterator[str]:
    edges = [(found, edge) for found in record.bisections for edge in found.edges]
    points: list[str] = []
    for change in ("broke", "fixed"):
        for found, edge in edges:
            if edge.change == change:
                points += _edge_points(found, edge)
    yield from dict.fromkeys(points)
    if not any(edge.change == "broke" for _, edge in edges):
        yield from _oldest_failure(record)
    if not any(edge.change == "fixed" for _, edge in edges):
        yield from _newest_release(record)
    yield from _factors(record)
    if workarounds := list(dict.fromkeys(_workarounds(record))):
        yield f"**Workaround:** {', or '.join(workarounds[:3])}."


def _value(axis: str, value: str, edge: Edge) -> str:
    if axis == "as_of":
        return f"an install of {escape(value)}"
    day = f" ({edge.days[value]})" if value in edge.days else ""
    return escape(words.setting(axis, value) + day)


def _edge_points(found: Bisection, edge: Edge) -> Iterator[str]:
    is_break = edge.change == "broke"
    before, after = (_value(found.axis, value, edge) for value in (edge.before, edge.after))
    verb = "Broke" if is_break else "Fixed"
    earlier = "passes" if is_break else "fails"
    runner = traits_of(found.runner)
    mark = f" (under {runner.label})" if runner.stands_in_for else ""
    if edge.untested:
        gap = f"no evidence for the {count(len(edge.untested), 'value')} between"
        yield f"**{verb}** after {before} and by {after}{mark}; {gap}."
    else:
        preposition = "with" if found.axis == "as_of" else "in"
        yield f"**{verb}** {preposition} {after}{mark}; {before} {earlier}."

    heading = "Culprit" if is_break else "Fixed by"
    others = [one for one in edge.culprits if one.axis != found.axis]
    if others:
        moves = " together with ".join(map(words.move, edge.culprits))
        yield f"**{heading}:** {escape(moves.replace('->', '→'))}."
    for commit in filter(None, (culprit.commit for culprit in edge.culprits)):
        yield f"**{heading}:** {_commit(commit)}."


def _commit(commit: Commit) -> str:
    """GitHub links the hash and the number. The author is named, and never mentioned."""
    facts = [escape(commit.author), escape(commit.date)]
    subject = commit.subject
    if commit.pull_request:
        facts.append(f"#{commit.pull_request}")
        subject = subject.removesuffix(f" (#{commit.pull_request})")
    subject = inline_code(subject[:_LONGEST_QUOTE])
    return f"commit {escape(short_value(commit.sha))} {subject} ({', '.join(facts)})"


def _oldest_failure(record: CaseRecord) -> Iterator[str]:
    factors = record.explanation.factors if record.explanation else ()
    for found in record.bisections:
        if any(factor.axis == found.axis for factor in factors):  # `explain` has seen one pass
            continue
        failing = [value for value, verdict in found.verdicts.items() if verdict == "fail"]
        if failing and Axis.parse(found.axis).is_installable and not found.is_cut_short:
            oldest = escape(words.setting(found.axis, failing[0]))
            yield f"**No earlier release was seen to pass.** The oldest seen to fail is {oldest}."
            return


def _newest_release(record: CaseRecord) -> Iterator[str]:
    for cell in record.cells:
        if "latest" in cell.axes.values() and not cell.role:
            if cell.verdict == "pass":
                yield f"**The newest release does not show it:** it passes {where(cell)}."
            elif cell.verdict in words.REPRODUCING:
                yield f"**Not fixed:** the newest release fails too, {where(cell)}."
            return


def _factors(record: CaseRecord) -> Iterator[str]:
    for factor in record.explanation.factors if record.explanation else ():
        failing = words.setting(factor.axis, factor.failing)
        passing = words.setting(factor.axis, factor.passing)
        others = ", ".join(words.setting(one.axis, one.after) for one in factor.together_with)
        beside = f" (with {others})" if others else ""
        name = escape(words.axis_label(factor.axis))
        yield f"**It depends on {name}:** {escape(f'{failing} fails, {passing} passes{beside}')}."


def _workarounds(record: CaseRecord) -> Iterator[str]:
    """Only what was run, and passed."""
    if record.explanation and record.explanation.pin:
        yield inline_code(f"pip install {record.explanation.pin}")
    edges = [edge for found in record.bisections for edge in found.edges]
    for edge in sorted(edges, key=lambda edge: edge.change == "broke"):  # an upgrade first
        pins = []
        for culprit in (*edge.culprits, *edge.companions):
            version = culprit.before if edge.change == "broke" else culprit.after
            axis = Axis.parse(culprit.axis)
            is_release = axis.is_package and not culprit.builds and as_version(version or "")
            pins.append(f"{axis.name}=={version}" if is_release else "")
        if pins and all(pins):
            yield inline_code(f"pip install {' '.join(pins)}")
    for cell in record.cells:
        if cell.role == "workaround" and cell.verdict == "pass":
            base = record.case.base
            changed = {key: one for key, one in cell.axes.items() if base.get(key, one) != one}
            what = ": ".join(filter(None, [cell.block, words.settings(changed)]))
            yield escape(what or words.settings(cell.axes)) + words.stand_in_mark([cell])
