"""The words that all views share."""

from __future__ import annotations

import re
import shlex
from collections import Counter
from collections.abc import Iterable, Mapping

from harness.model.axes import ENV, PACKAGES, package_name, short_name
from harness.model.pythons import is_path, minor_of
from harness.model.result import CellResult, Culprit
from harness.model.text import count

VERDICTS = ("fail", "flaky", "pass", "error", "unbuildable", "skipped")


def short_value(value: str) -> str:
    return re.sub(r"\b([0-9a-f]{10})[0-9a-f]{30}$", r"\1", value)


def setting(axis: str, value: str | None) -> str:
    """One axis and its value, as a person would say it."""
    if value is None:
        return (
            f"{short_name(axis)} unset"
            if axis.startswith(ENV)
            else f"no {short_name(axis)}".replace("cuda", "GPU")
        )
    if axis.startswith(ENV):
        return f"{short_name(axis)}={value}"
    if value == "*":
        return f"any {short_name(axis)}"
    if axis in ("platform", "script"):
        return value
    name = {"python": "Python", "cuda": "CUDA", "as_of": "as of"}.get(axis, short_name(axis))
    return "CPU build" if (axis, value) == ("cuda", "cpu") else f"{name} {short_value(value)}"


def settings(axes: Mapping[str, str]) -> str:
    return ", ".join(setting(axis, value) for axis, value in axes.items())


def resolved(cell: CellResult, axis: str) -> str | None:
    """An axis's value, with what it stood for where the typed value does not say."""
    value = cell.axes.get(axis)
    if (
        axis == "python"
        and value
        and cell.python
        and not is_path(value)
        and minor_of(value) != minor_of(cell.python)
    ):
        return f"{minor_of(cell.python)} (up from {value})"
    if value is None and axis.startswith(PACKAGES):
        return cell.installed.get(package_name(axis))
    if value and axis.startswith(PACKAGES) and (value in ("*", "latest") or value[0] in "<>!~="):
        version = cell.installed.get(package_name(axis))
        return value if not version else version if value == "*" else f"{version} ({value})"
    return value


def verdict_text(cell: CellResult, *, differs: bool = False) -> str:
    """`*` points to what differs from the report, and `!` marks a surprise."""
    outcomes = [attempt.outcome for attempt in cell.attempts if attempt.outcome != "error"]
    text = cell.verdict + (
        f" {outcomes.count('fail')}/{len(outcomes)}" if cell.verdict == "flaky" else ""
    )
    runner = (
        {"wine": "Wine", "docker": "Docker"}.get(cell.runner) if cell.verdict != "skipped" else None
    )
    marks = [runner, cell.carried_from and "carried over"]
    text += "*" * (differs and cell.verdict == "pass") + (
        f" ({', '.join(filter(None, marks))})" if any(marks) else ""
    )
    return f"! {text}" if cell.surprise else text


def why(cell: CellResult) -> str:
    expected = (
        f"SURPRISE, expected {cell.expected}"
        if cell.surprise and cell.expected
        else "SURPRISE" * cell.surprise
    )
    text = ": ".join(filter(None, [expected, cell.reason]))
    return text + (f"; probably: {cell.diagnosis}" if cell.diagnosis else "")


def tally(cells: Iterable[CellResult]) -> str:
    """Controls and workarounds are counted apart: they are never a reproduction."""
    cells = list(cells)
    own = Counter(cell.verdict for cell in cells if not cell.role)
    parts = [f"{own[verdict]:,} {verdict}" for verdict in VERDICTS if own[verdict]]  # type: ignore[index]
    parts += [
        count(number, role)
        for role, number in Counter(cell.role for cell in cells if cell.role).items()
    ]
    surprises = sum(cell.surprise for cell in cells)
    return f"{', '.join(parts) or 'no cells'}; {count(surprises, 'surprise') if surprises else 'no surprise'}"


def state(cells: Iterable[CellResult]) -> str:
    verdicts = {cell.verdict for cell in cells if not cell.role}
    if verdicts & {"fail", "flaky"}:
        return "reproduced"
    if "pass" in verdicts:
        return "not reproduced" if len(verdicts) == 1 else "not reproduced in the cells that ran"
    return "no evidence"


def move(culprit: Culprit) -> str:
    before, after = (
        short_value(side) if side else "absent" for side in (culprit.before, culprit.after)
    )
    return f"{short_name(culprit.axis)} {before} -> {after}"


def replay_command(run_id: str, cell: CellResult) -> str:
    return shlex.join(["repro", "run", "--replay", run_id, "--cell", cell.id[:10]])
