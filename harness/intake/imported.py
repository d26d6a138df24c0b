"""What an import gives: what the report says, and the case that was made of it."""

from __future__ import annotations

from collections.abc import Iterator

from harness.intake.candidate import Choice
from harness.intake.environments.base import UNPINNED, Base
from harness.intake.extract.code import files_read
from harness.intake.extract.contents import Reading
from harness.intake.scripts.experiment import Experiment
from harness.intake.write import notes
from harness.intake.write.case_files import case_files
from harness.intake.write.differences import differences
from harness.model.case.axis import package_key
from harness.model.case.pythons import minor_of
from harness.record import Record

_STAYS_A_DRAFT = "Until then the case is a draft"


class Imported(Record, frozen=True):
    """What a report says, and the case that was made of it."""

    reading: Reading
    choice: Choice

    @property
    def experiment(self) -> Experiment:
        return self.choice.candidate.experiment

    @property
    def base(self) -> Base:
        return self.choice.candidate.base

    @property
    def files(self) -> dict[str, str]:
        return case_files(self.reading, self.choice)

    @property
    def differs(self) -> list[str]:
        return list(differences(self.reading, self.base))

    @property
    def questions(self) -> list[str]:
        return list(notes.questions(self.reading, self.choice))

    @property
    def reported(self) -> dict[str, str]:
        """By axis, what the report says of the things that the case's base names."""
        reading = self.reading
        python = reading.value("python")
        values = {"platform": reading.value("platform"), "python": python and minor_of(python)}
        values["implementation"] = reading.value("implementation")
        values |= {package_key(name): reading.packages.get(name) for name in self.base.packages}
        return {key: value for key, value in values.items() if value}

    def missing(self) -> Iterator[str]:
        """What the user has yet to supply."""
        experiment = self.experiment
        if experiment.flaw:
            yield f"a script that runs: {experiment.flaw}. {_STAYS_A_DRAFT}"
        if not experiment.symptom:
            yield f"a symptom: the report shows no failure or wrong result. {_STAYS_A_DRAFT}"
        if not self.choice.reproduced:
            yield from (f"the file {path}" for path in files_read(experiment.code))
            yield from self._missing_from_environment()
        yield from (f"the attachment {name}" for name in self.reading.attachments)
        yield from self.base.missing

    def document(self) -> dict[str, object]:
        """The import as `--json` prints it."""
        reading, experiment = self.reading, self.experiment
        return {
            "python": reading.value("python"),
            "platform": reading.value("platform"),
            "cuda": reading.value("cuda"),
            "packages": reading.packages,
            "symptom": experiment.symptom.as_keys() if experiment.symptom else None,
            "has_script": bool(experiment.script or experiment.command) and not experiment.flaw,
            "inferred": self.base.inferred,
            "lines": self._lines(),
            "differs_from_report": self.differs,
            "missing": list(self.missing()),
            "healthy": [sign.as_keys() for sign in experiment.healthy],
            "repairs": experiment.repairs,
            "reproduced": self.choice.reproduced,
            "tried": self.choice.tried,
            "stopped": self.choice.stopped,
            "questions": self.questions,
            "conda": self.base.conda,
            "evidence": self.choice.evidence,
            "writer": self.choice.writer,
        }

    def _missing_from_environment(self) -> Iterator[str]:
        for what in ("platform", "python"):
            if not self.reading.value(what) and what not in self.base.inferred:
                yield f"the {what}"
        for name, version in self.base.packages.items():
            if version == UNPINNED:
                yield f"the version of {name}"

    def _lines(self) -> dict[str, int]:
        """The line of the report on which each thing was found."""
        lines = {what: fact.line for what, fact in self.reading.chosen.items()}
        lines |= {"symptom": self.experiment.symptom_line, "script": self.experiment.script_line}
        return {what: line for what, line in lines.items() if line}
