"""`repro import`: a report in, a case's files out."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from harness.engine.trials.runner import Trials, why_stopped
from harness.errors import BadInput
from harness.intake.candidate import Candidate, Choice
from harness.intake.environments.base import UNPINNED, Base
from harness.intake.environments.guesses import Environments
from harness.intake.extract.code import files_read
from harness.intake.extract.contents import Reading
from harness.intake.scripts import propose
from harness.intake.scripts.composer import Composer
from harness.intake.scripts.experiment import Experiment
from harness.intake.services import Services
from harness.intake.verify.search import Search
from harness.intake.verify.writer import consult
from harness.intake.write import notes
from harness.intake.write.case_files import case_files, keys_of
from harness.intake.write.differences import differences
from harness.record import Record
from harness.system.cancellation import Deadline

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
        yield from self.base.missing

    def document(self) -> dict[str, object]:
        """The import as `--json` prints it."""
        reading, experiment = self.reading, self.experiment
        return {
            "python": reading.value("python"),
            "platform": reading.value("platform"),
            "cuda": reading.value("cuda"),
            "packages": reading.packages,
            "symptom": keys_of(experiment.symptom) if experiment.symptom else None,
            "has_script": bool(experiment.script or experiment.command) and not experiment.flaw,
            "inferred": self.base.inferred,
            "lines": self._lines(),
            "differs_from_report": self.differs,
            "missing": list(self.missing()),
            "healthy": list(map(keys_of, experiment.healthy)),
            "repairs": experiment.repairs,
            "reproduced": self.choice.reproduced,
            "tried": self.choice.tried,
            "stopped": self.choice.stopped,
            "questions": self.questions,
            "conda": self.base.conda,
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


def check_usable(composer: Composer, source: str) -> None:
    """There must be enough to draft a case from. "It hangs" alone is not."""
    reading = composer.reading
    first, *_ = propose(composer)
    has_symptom = first.symptom and not first.symptom.hang
    if not (first.script or has_symptom or reading.packages or reading.report.subject):
        fix = "Start from `repro new NAME` instead."
        raise BadInput(f"{source}: found no script, symptom or package version. {fix}")


def first_candidate(composer: Composer, services: Services | None) -> Imported:
    """Runs nothing. With `services`, the versions are checked against the index."""
    reading = composer.reading
    first, *_ = propose(composer)
    base, *_ = Environments(reading, services).of(first, reading.value("platform"))
    return Imported(reading, Choice(Candidate(first, base)))


def best_candidate(
    composer: Composer,
    services: Services | None,
    trials: Trials,
    *,
    name: str,
    budget: float,
    writer: Sequence[str] = (),
) -> Imported:
    """The first that shows the reported symptom, or else the one that came nearest."""
    search = Search(trials, composer, Environments(composer.reading, services), name)
    experiments = propose(composer)

    def work() -> None:
        search.add(experiments)
        if writer:
            consult(list(writer), search, composer, trials.note)

    with Deadline(budget).enforced():
        stopped = why_stopped(work)
    return Imported(composer.reading, search.choice(stopped))
