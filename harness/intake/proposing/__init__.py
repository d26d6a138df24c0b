"""From a reading to what is worth trying, the likeliest first. Nothing runs here."""

from __future__ import annotations

from collections.abc import Iterator

from harness.intake.proposing import failures, installs, results, timings, tools
from harness.intake.proposing.composing import Composer
from harness.intake.proposing.experiment import Experiment
from harness.intake.sightings import Doubt, Sighting

_MOST_EXPERIMENTS = 8
_MOST_SYMPTOMS = 2


def propose(composer: Composer) -> list[Experiment]:
    """Never empty: at worst there is one that only a draft can be made of."""
    distinct: dict[object, Experiment] = {}
    for experiment in _experiments(composer):
        distinct.setdefault(experiment.identity, composer.finished(experiment))
        if len(distinct) == _MOST_EXPERIMENTS:
            break
    whole_first = sorted(distinct.values(), key=lambda experiment: bool(experiment.flaw))
    return whole_first or [composer.finished(failures.draft(composer))]


def _experiments(composer: Composer) -> Iterator[Experiment]:
    """A failure that the report shows is its bug, and then no result that it shows is."""
    sightings = _best_founded(composer.reading.failures)
    is_firm = bool(sightings) and sightings[0].doubt <= Doubt.QUOTED
    if not is_firm:
        yield from timings.experiments(composer)
    if sightings and sightings[0].doubt <= Doubt.NAMED:
        yield from _of_failures(composer, sightings)
    if not is_firm:
        yield from results.experiments(composer)
        yield from _of_failures(composer, sightings)
        yield from failures.of_own_assertions(composer)


def _of_failures(composer: Composer, sightings: list[Sighting]) -> Iterator[Experiment]:
    for sighting in sightings:
        if sighting.symptom.install:
            yield from installs.experiments(composer, sighting)
            return
        yield from tools.experiments(composer, sighting)
        yield from failures.experiments(composer, sighting)


def _best_founded(sightings: list[Sighting]) -> list[Sighting]:
    """Those that are no more doubtful than the first, each symptom once."""
    alike: dict[object, Sighting] = {}
    for sighting in sightings:
        if sighting.doubt == sightings[0].doubt:
            alike.setdefault(sighting.symptom, sighting)
    return list(alike.values())[:_MOST_SYMPTOMS]
