"""What `repro import` found, where it found it, and what is still missing."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness.intake.imported import Imported
from harness.intake.scripts.experiment import Experiment
from harness.intake.write.notes import outcome
from harness.model.case.axis import Axis
from harness.model.text.display import count, one_line

# A report's whole `pip list` becomes constraints, which are too many to list.
_CONSTRAINTS_SHOWN = 3


def imported_lines(found: Imported, name: str, folder: Path) -> Iterator[str]:
    """The summary for a case called `name` that was written to `folder`."""
    yield "Found:"
    yield from _fact_lines(found)
    yield from _symptom_and_code_lines(found.experiment)

    inferred = []
    for package, versions in found.base.inferred.items():
        inferred.append(f"{package} {', '.join(versions)}")
    yield from _section("Inferred from the traceback:", inferred)
    yield from _section("Changes to the report's code:", found.experiment.repairs)
    yield from _section("Differs from the report:", found.differs)
    yield from _section("Still missing:", list(found.missing()))
    if finding := outcome(found.reading, found.choice):
        yield from _section("Ask the reporter:", found.questions)
        yield finding
    yield f"Wrote {folder}. Read it, then: repro run {name}"


def _fact_lines(found: Imported) -> Iterator[str]:
    facts = found.reading.chosen
    constraints = []
    for what, fact in facts.items():
        if Axis.parse(what).label in found.base.constraints:
            constraints.append(fact)
    hidden = constraints[_CONSTRAINTS_SHOWN:]

    shown = [fact for fact in facts.values() if fact not in hidden]
    shown.sort(key=lambda fact: bool(fact.package))  # packages come last
    for fact in shown:
        label = Axis.parse(fact.what).label
        yield _at_line(fact.line, f"{label} {fact.value}  ({fact.reader})")

    if listed := found.reading.conda.values():
        first_line = min(fact.line for fact in listed)
        yield _at_line(first_line, f"and on: {count(len(listed), 'conda package')}")
    if hidden:
        first_line = min(fact.line for fact in hidden)
        more = count(len(hidden), "more package")
        yield _at_line(first_line, f"and on: {more}, kept as constraints")


def _symptom_and_code_lines(experiment: Experiment) -> Iterator[str]:
    if experiment.symptom:
        yield _at_line(experiment.symptom_line, f"symptom: {one_line(str(experiment.symptom))}")
    if experiment.script:
        length = len(experiment.code.splitlines())
        yield _at_line(experiment.script_line, f"code, {count(length, 'line')}")
    elif experiment.command:
        yield _at_line(experiment.script_line, f"command: {shlex.join(experiment.command)}")


def _at_line(number: int, text: str) -> str:
    place = f"line {number}" if number else "written"
    return f"  {place:<9} {text}"


def _section(heading: str, entries: Sequence[str]) -> Iterator[str]:
    if entries:
        yield heading
    for entry in entries:
        yield f"  {entry}"
