"""From a reading to what is worth trying, the likeliest first. Nothing runs here."""

from __future__ import annotations

from collections.abc import Iterator

from harness.intake.extract.symptoms import Doubt, Mention
from harness.intake.scripts import failures, installs, results, timings, tools
from harness.intake.scripts.composer import Composer
from harness.intake.scripts.experiment import Experiment

_MOST_EXPERIMENTS = 8
_MOST_SYMPTOMS = 2


def propose(composer: Composer) -> list[Experiment]:
    """The experiments that are worth trying, the likeliest first.

    Never empty: at worst there is one that only a draft can be made of.
    """
    distinct: dict[object, Experiment] = {}
    for experiment in _experiments(composer):
        distinct.setdefault(experiment.identity, composer.finished(experiment))
        if len(distinct) == _MOST_EXPERIMENTS:
            break
    whole_first = sorted(distinct.values(), key=lambda experiment: bool(experiment.flaw))
    return whole_first or [composer.finished(failures.draft(composer))]


def _experiments(composer: Composer) -> Iterator[Experiment]:
    """A failure that the report shows is its bug, and then no result that it shows is."""
    mentions = _best_founded(composer.reading.failures)
    is_firm = composer.reading.shows_failure
    if not is_firm:
        yield from timings.experiments(composer)
    if mentions and mentions[0].doubt <= Doubt.NAMED:
        yield from _of_failures(composer, mentions)
    if not is_firm:
        yield from results.experiments(composer)
        yield from _of_failures(composer, mentions)


def _of_failures(composer: Composer, mentions: list[Mention]) -> Iterator[Experiment]:
    for mention in mentions:
        if mention.symptom.install:
            yield from installs.experiments(composer, mention)
            return
        yield from tools.experiments(composer, mention)
        yield from failures.experiments(composer, mention)


def _best_founded(mentions: list[Mention]) -> list[Mention]:
    """Those that are no more doubtful than the first, each symptom once."""
    alike: dict[object, Mention] = {}
    for mention in mentions:
        if mention.doubt == mentions[0].doubt:
            alike.setdefault(mention.symptom, mention)
    return list(alike.values())[:_MOST_SYMPTOMS]
