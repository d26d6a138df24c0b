"""What `repro import` found, where it found it, and what is still missing."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

from harness.intake.importing import Imported
from harness.intake.reading import Reading
from harness.model.axis import Axis
from harness.model.text import count

# A report's whole `pip list` becomes constraints, which are too many to list.
_CONSTRAINTS_SHOWN = 3


def imported_lines(found: Imported, name: str, folder: Path) -> Iterator[str]:
    """The summary for a case called `name` that was written to `folder`."""
    yield "Found:"
    yield from _fact_lines(found)
    yield from _symptom_and_code_lines(found.reading)

    inferred = []
    for package, versions in found.base.inferred.items():
        inferred.append(f"{package} {', '.join(versions)}")
    yield from _section("Inferred from the traceback:", inferred)
    yield from _section("Differs from the report:", found.differs)
    yield from _section("Still missing:", list(found.missing()))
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

    if hidden:
        first_line = min(fact.line for fact in hidden)
        more = count(len(hidden), "more package")
        yield _at_line(first_line, f"and on: {more}, kept as constraints")


def _symptom_and_code_lines(reading: Reading) -> Iterator[str]:
    if sighting := reading.sighting:
        yield _at_line(sighting.line, f"symptom: {sighting.symptom}")
    if script := reading.script:
        length = len(script.text.splitlines())
        text = f"code, {count(length, 'line')}"
        if script.added:
            text += f"; added: {'; '.join(script.added)}"
        yield _at_line(script.line, text)


def _at_line(number: int, text: str) -> str:
    return f"  line {number:<4} {text}"


def _section(heading: str, entries: Sequence[str]) -> Iterator[str]:
    if entries:
        yield heading
    for entry in entries:
        yield f"  {entry}"
