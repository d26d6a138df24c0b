"""`repro import`: a report in, a case's files out."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO

from harness.envs.supplies import open_supplies
from harness.errors import BadInput, Unbuildable
from harness.intake.drafting import case_files, differences, symptom_of
from harness.intake.matching import Base, Matcher, offline_base
from harness.intake.reading import Reading, read
from harness.intake.sources import read_report


@dataclass(frozen=True)
class Imported:
    reading: Reading
    base: Base

    @property
    def files(self) -> dict[str, str]:
        return case_files(self.reading, self.base)

    @property
    def differs(self) -> list[str]:
        return list(differences(self.reading, self.base))

    def missing(self) -> Iterator[str]:
        reading, script = self.reading, self.reading.script
        if not script:
            yield "a script: write repro.py. Until then the case is a draft"
        elif script.flaw:
            where = "repro.py" if script.is_python else "script.txt"
            yield f"a script that runs: the code is kept in {where}, but {script.flaw}. Until then the case is a draft"
        yield from (
            f"the file {path}, which the script reads" for path in (script.files if script else ())
        )
        for module in (
            module for module, name in reading.imported.items() if name not in reading.needed
        ):
            yield f"the module {module}, which seems to be the reporter's own"
        if not reading.sighting:
            yield "a symptom: a wrong result needs an assert in the script, or it will pass"
        yield from (
            f"the {what}"
            for what in ("platform", "python")
            if not (reading.value(what) or what in self.base.inferred)
        )
        yield from (
            f"the version of {name}"
            for name, version in self.base.packages.items()
            if version == "*"
        )
        yield from self.base.missing

    def document(self) -> dict[str, object]:
        reading = self.reading
        lines = {what: fact.line for what, fact in reading.chosen.items()}
        lines |= {
            what: found.line
            for what, found in (("symptom", reading.sighting), ("script", reading.script))
            if found
        }
        return {
            **{what: reading.value(what) for what in ("python", "platform", "cuda")},
            "packages": reading.packages,
            "symptom": symptom_of(reading) or None,
            "has_script": bool(reading.script and not reading.script.flaw),
            "inferred": self.base.inferred,
            "lines": lines,
            "differs_from_report": self.differs,
            "missing": list(self.missing()),
        }


def import_case(source: str, stdin: IO[bytes], *, offline: bool = False) -> Imported:
    reading = read(read_report(source, stdin))
    if not reading.is_usable:
        raise BadInput(
            f"{source}: found no script, symptom or package version. Start from `repro new NAME` instead."
        )
    base = offline_base(reading)
    try:
        if not offline:
            with open_supplies() as supplies:
                Matcher(supplies, reading, base).run()
    except Unbuildable as error:
        base.missing.append(f"a check of the versions against the index: {error}")
    return Imported(reading, base)
