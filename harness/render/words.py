"""The wording that all views share."""

from __future__ import annotations

import shlex
from collections import Counter
from collections.abc import Iterable, Sequence

from harness.model.answer.definition import Answer, ClaimKind
from harness.model.case.axis import LEFT_OUT, Axes, Axis
from harness.model.case.conda_spec import parse_conda_spec
from harness.model.case.pythons import is_path, minor_number, minor_of
from harness.model.results.run import CellResult, Culprit, Verdict
from harness.model.results.runner import traits_of
from harness.model.text.display import count, short_value

# In the order in which a tally lists them.
VERDICTS: tuple[Verdict, ...] = ("fail", "flaky", "pass", "error", "unbuildable", "skipped")

_SHORT_ID_LENGTH = 10
_SETTING_NAMES = {"python": "Python", "cuda": "CUDA", "as_of": "as of"}
_SELF_EXPLANATORY = (
    "platform",
    "script",
    "requirements",
    "implementation",
)  # "linux" needs no "platform" before it
_SPECIFIER_STARTS = ("<", ">", "!", "~", "=")


def axis_label(axis: str) -> str:
    return Axis.parse(axis).label


def setting(axis: str, value: str | None) -> str:
    """One axis and its value, as a person would say it: `Python 3.8`, `no numpy`, `DEBUG=1`."""
    parsed = Axis.parse(axis)
    label = parsed.label
    if parsed.is_variable:
        if value is None:
            return f"{label} unset"
        return f"{label}={value}"

    if axis == "cuda" and value is None:
        return "no GPU"  # which is what such a cell gets, and what a reader cares about
    if value is None or (value == LEFT_OUT and parsed.is_installable):
        return f"no {label}"
    if value == "*":
        return f"{label} (unpinned)"
    if axis in _SELF_EXPLANATORY:
        return value
    if axis == "cuda" and value == "cpu":
        return "CPU build"
    name = _SETTING_NAMES.get(axis, label)
    return f"{name} {short_value(value)}"


def settings(axes: Axes) -> str:
    return ", ".join(setting(axis, value) for axis, value in axes.items())


def raised_python(cell: CellResult) -> str | None:
    """The Python that a cell ran on, if a `latest` package or its day moved it from its axis."""
    asked = cell.axes.get("python")
    if not asked or not cell.python or is_path(asked):
        return None
    used = minor_of(cell.python)
    if used == minor_of(asked):
        return None
    return used


def resolved(cell: CellResult, axis: str) -> str | None:
    """An axis's value, with what it stood for where the typed value does not say."""
    typed = cell.axes.get(axis)
    if axis == "python" and (used := raised_python(cell)):
        direction = "up" if minor_number(used) > minor_number(typed or used) else "down"
        return f"{used} ({direction} from {typed})"

    parsed = Axis.parse(axis)
    if parsed.is_conda:
        return _resolved_build(typed, cell.conda.get(parsed.name))
    if not parsed.is_package:
        return typed

    installed = cell.installed.get(parsed.name)
    if typed is None:
        return installed
    if not installed:
        return typed
    if typed == "*":
        return installed
    if typed == "latest" or typed.startswith(_SPECIFIER_STARTS):
        return f"{installed} ({typed})"
    return typed


def _resolved_build(typed: str | None, build: str | None) -> str | None:
    if not typed or not build or parse_conda_spec(typed).is_pin:
        return typed
    return f"{build} (latest)" if typed == "latest" else build


def verdict_text(cell: CellResult, *, differs: bool = False) -> str:
    """A verdict with its marks, such as `! flaky 2/5 (Docker)`.

    `!` marks a surprise. If the case `differs` from its report, a pass gets a `*` that points to
    the note which says how.
    """
    text: str = cell.verdict
    if cell.verdict == "flaky":
        outcomes = Counter(attempt.outcome for attempt in cell.attempts)
        conclusive = outcomes["fail"] + outcomes["pass"]
        text += f" {outcomes['fail']}/{conclusive}"
    if differs and cell.verdict == "pass":
        text += "*"

    marks = []
    runner = traits_of(cell.runner)
    if runner.label and cell.verdict != "skipped":
        marks.append(runner.label)
    if cell.carried_from:
        marks.append("carried over")
    if marks:
        text += f" ({', '.join(marks)})"

    if cell.surprise:
        return f"! {text}"
    return text


def stand_in_mark(cells: Iterable[CellResult]) -> str:
    """A mark such as " (Wine)" if some attempts ran on an imitation of their system, else ""."""
    for cell in cells:
        runner = traits_of(cell.runner)
        if runner.stands_in_for and cell.attempts:
            return f" ({runner.label})"
    return ""


def why(cell: CellResult) -> str:
    """The reason for a cell's verdict, and whether it was expected."""
    parts = []
    if cell.surprise and cell.expected:
        parts.append(f"expected {cell.expected}")
    if cell.reason:
        parts.append(cell.reason)

    text = ": ".join(parts)
    if cell.diagnosis:
        text += f"; probably: {cell.diagnosis}"
    return text


def tally(cells: Sequence[CellResult]) -> str:
    """The verdicts and the surprises, such as `2 fail, 5 pass, 1 control; no surprise`."""
    surprises = sum(cell.surprise for cell in cells)
    said = count(surprises, "surprise") if surprises else "no surprise"
    return f"{verdict_counts(cells)}; {said}"


def verdict_counts(cells: Sequence[CellResult]) -> str:
    """Controls and workarounds are counted apart: they are never a reproduction."""
    verdicts = Counter(cell.verdict for cell in cells if not cell.role)
    roles = Counter(cell.role for cell in cells if cell.role)
    parts = [f"{verdicts[verdict]:,} {verdict}" for verdict in VERDICTS if verdicts[verdict]]
    parts += [count(number, role) for role, number in roles.items()]
    return ", ".join(parts) or "no cells"


def move(culprit: Culprit) -> str:
    """A change of value, such as `numpy 1.19.3 -> 1.19.4`."""
    before = short_value(culprit.before or "absent")
    after = short_value(culprit.after or "absent")
    return f"{axis_label(culprit.axis)} {before} -> {after}{tool_mark(culprit.builds)}"


def tool_mark(builds: str | None) -> str:
    return f" (a build tool of {builds})" if builds else ""


def short_id(cell: CellResult) -> str:
    return cell.id[:_SHORT_ID_LENGTH]


def log_command(cells: Sequence[CellResult]) -> list[str] | None:
    """What shows the cell of a case that most needs a look, if any does."""
    unclear = [cell for cell in cells if cell.surprise or cell.verdict in ("error", "unbuildable")]
    failing = [cell for cell in cells if cell.fails and not cell.expected]
    for cell in (*unclear, *failing):
        if cell is first_to_look_at(cells):
            return ["repro", "log", cell.case]
        return ["repro", "log", cell.case, "--cell", short_id(cell)]
    return None


def first_to_look_at(cells: Sequence[CellResult]) -> CellResult:
    """The first that is not `pass`. One that was skipped has nothing to show, and comes later."""
    return min(cells, key=lambda cell: (cell.verdict == "pass", cell.verdict == "skipped"))


def replay_command(run_id: str, cell: CellResult) -> str:
    return shlex.join(["repro", "run", "--replay", run_id, "--cell", short_id(cell)])


def outcome(answer: Answer) -> str:
    """An answer's outcome in words, such as `not reproduced (Wine)`."""
    cells = [answer.headline.cell] if answer.headline else []
    return answer.outcome.replace("_", " ") + stand_in_mark(cells)


def values_of(answer: Answer, kind: ClaimKind) -> str:
    """For a column such as "broke in": where each claim of a kind puts the change."""
    values = []
    for claim in answer.claims:
        if claim.kind == kind and not claim.is_proposed:
            where = ("" if claim.is_exact else "by ") + setting(claim.axis, claim.after)
            values.append(
                where + (f" (with {settings(claim.conditions)})" if claim.conditions else "")
            )
    return ", ".join(values)
