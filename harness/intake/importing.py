"""`repro import`: a report in, a case's files out."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO

from harness.errors import BadInput, Unbuildable
from harness.intake.drafting import case_files, differences, symptom_of
from harness.intake.fingerprint import Fingerprinter
from harness.intake.matching import UNPINNED, Base, Matcher, offline_base
from harness.intake.reading import Reading, read
from harness.intake.services import Services
from harness.intake.sources import read_report

_STAYS_A_DRAFT = "Until then the case is a draft"


@dataclass(frozen=True)
class Imported:
    """What a report says, and the base that was made of it."""

    reading: Reading
    base: Base

    @property
    def files(self) -> dict[str, str]:
        return case_files(self.reading, self.base)

    @property
    def differs(self) -> list[str]:
        return list(differences(self.reading, self.base))

    def missing(self) -> Iterator[str]:
        """What the user has yet to supply."""
        yield from self._missing_from_script()
        if not self.reading.sighting:
            yield "a symptom: a wrong result needs an assert in the script, or it will pass"
        yield from self._missing_from_environment()
        yield from self.base.missing

    def document(self) -> dict[str, object]:
        """The import as `--json` prints it."""
        reading = self.reading
        return {
            "python": reading.value("python"),
            "platform": reading.value("platform"),
            "cuda": reading.value("cuda"),
            "packages": reading.packages,
            "symptom": symptom_of(reading) or None,
            "has_script": reading.has_runnable_script,
            "inferred": self.base.inferred,
            "lines": self._lines(),
            "differs_from_report": self.differs,
            "missing": list(self.missing()),
        }

    def _missing_from_script(self) -> Iterator[str]:
        script = self.reading.script
        if not script:
            yield f"a script: write repro.py. {_STAYS_A_DRAFT}"
            return
        if script.flaw:
            filename = "repro.py" if script.is_python else "script.txt"
            problem = f"the code is kept in {filename}, but {script.flaw}"
            yield f"a script that runs: {problem}. {_STAYS_A_DRAFT}"
        for path in script.files:
            yield f"the file {path}, which the script reads"
        for module, package in self.reading.imported.items():
            if package not in self.reading.needed:
                yield f"the module {module}, which seems to be the reporter's own"

    def _missing_from_environment(self) -> Iterator[str]:
        for what in ("platform", "python"):
            if not self.reading.value(what) and what not in self.base.inferred:
                yield f"the {what}"
        for name, version in self.base.packages.items():
            if version == UNPINNED:
                yield f"the version of {name}"

    def _lines(self) -> dict[str, int]:
        """The line of the report on which each thing was found."""
        reading = self.reading
        lines = {what: fact.line for what, fact in reading.chosen.items()}
        if reading.sighting:
            lines["symptom"] = reading.sighting.line
        if reading.script:
            lines["script"] = reading.script.line
        return lines


def import_case(
    source: str, stdin: IO[bytes], services: Services, *, offline: bool = False
) -> Imported:
    """Reads the report at `source`. Unless `offline`, checks its versions against the index."""
    reading = read(read_report(source, stdin, services))
    if not reading.is_usable:
        cure = "Start from `repro new NAME` instead."
        raise BadInput(f"{source}: found no script, symptom or package version. {cure}")
    base = offline_base(reading)
    if not offline:
        _match_with_index(reading, base, services)
    return Imported(reading, base)


def _match_with_index(reading: Reading, base: Base, services: Services) -> None:
    """An index that is out of reach costs the check, and not the case."""
    try:
        fingerprinter = Fingerprinter(services.store, services.http, services.index)
        Matcher(services.index, fingerprinter, reading, base).run()
    except Unbuildable as error:
        base.missing.append(f"a check of the versions against the index: {error}")
