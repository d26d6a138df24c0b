"""What `repro import` found, where it found it, and what is still missing."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from harness.intake.importing import Imported
from harness.model.axes import short_name
from harness.model.text import count


def imported_lines(found: Imported, name: str, folder: Path) -> Iterator[str]:
    reading, base = found.reading, found.base
    rest = [fact for what, fact in reading.chosen.items() if short_name(what) in base.constraints]
    yield "Found:"
    for fact in sorted(
        (fact for fact in reading.chosen.values() if fact not in rest[3:]),
        key=lambda fact: bool(fact.package),
    ):
        yield f"  line {fact.line:<4} {short_name(fact.what)} {fact.value}  ({fact.reader})"
    if more := rest[3:]:
        first = min(fact.line for fact in more)
        yield f"  line {first:<4} and on: {count(len(more), 'more package')}, kept as constraints"
    if reading.sighting:
        yield f"  line {reading.sighting.line:<4} symptom: {reading.sighting.symptom}"
    if script := reading.script:
        added = f"; added: {'; '.join(script.added)}" if script.added else ""
        yield f"  line {script.line:<4} code, {count(len(script.text.splitlines()), 'line')}{added}"
    inferred = [f"{what} {', '.join(versions)}" for what, versions in base.inferred.items()]
    sections = {
        "Inferred from the traceback:": inferred,
        "Differs from the report:": found.differs,
        "Still missing:": list(found.missing()),
    }
    for heading, entries in sections.items():
        yield from [heading, *(f"  {entry}" for entry in entries)] if entries else []
    yield f"Wrote {folder}. Read it, then: repro run {name}"
