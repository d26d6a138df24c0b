"""Thousands of triages in memory. No claim may be false, and those that matter must be made."""

import pytest

from harness.engine.trials.runner import trying
from harness.engine.trials.trial import FOR_A_REPLY
from harness.model.answer.outcome import answer_for
from harness.model.answer.record import CaseRecord
from harness.model.answer.results import Results
from harness.model.case.expand import expand
from harness.model.results.searches import Intake
from harness.record import replace
from harness.search.command import Command
from harness.system.cancellation import Deadline
from harness.workflows import triage
from harness.workflows.investigation import Investigation
from support import oracle, worlds

WORLDS = 2000
PARTS = 4
# These need real files: the tests of triage and of commits have them.
ON_DISK = (triage.shrink_the_script, triage.find_the_guilty_package)
STEPS = [step for step in (*triage.TO_THE_RANGE, *triage.THE_REST) if step.take not in ON_DISK]


@pytest.fixture(autouse=True)
def in_no_repository(monkeypatch):
    monkeypatch.setattr("harness.search.bisect.commits.current_repository", lambda _: None)


def triaged(world, seed):
    """The record that a triage leaves."""
    engine, case = worlds.MemoryEngine(world, seed), world.case
    cells = expand(case, engine.world)
    with trying(engine) as trials:
        trials.patience = FOR_A_REPLY
        imported = trials.attempt(cells[0])
        imported = trials.confirm(imported) if imported.passes else imported
        record = CaseRecord(
            case=case,
            defaults=engine.world,
            cells=tuple(engine.evaluate(cell).result for cell in cells),
            intake=Intake(case=case.name, bug_id=case.bug_id, cell=trials.to_store(imported)),
        )
        if not Results(record).failing:
            return record
        it = Investigation(trials, record, Command(case.name, engine.options), lambda _: None)
        triage.investigate(it, Deadline(), STEPS)
        return it.record


def faults_of(seed):
    world = worlds.history(seed)
    record = triaged(world, seed)
    answer = answer_for(record)
    cells = [*record.cells, *record.search_cells]
    return [*oracle.false_claims(world, answer, cells), *oracle.omissions(world, answer)]


@pytest.mark.parametrize("part", range(PARTS))
def test_no_claim_is_false_and_none_that_matters_is_missing(part):
    seeds = range(part, WORLDS, PARTS)
    faults = {seed: found for seed in seeds if (found := faults_of(seed))}
    flaky = {seed for seed in seeds if worlds.history(seed).rate < 1}
    assert {seed: faults[seed] for seed in faults.keys() - flaky} == {}
    # Each pass of a flaky bug is taken at a risk of 1%, and an answer rests on a few.
    assert len(faults.keys() & flaky) <= 0.03 * len(flaky), faults


def test_the_oracle_notices_a_false_claim():
    seed = next(n for n in range(99) if answer_for(triaged(worlds.history(n), n)).first("broke"))
    world = worlds.history(seed)
    record = triaged(world, seed)
    answer = answer_for(record)
    lie = replace(answer, claims=(replace(answer.first("broke"), kind="fixed"),))
    assert list(oracle.false_claims(world, lie, [*record.cells, *record.search_cells]))


def test_the_oracle_notices_a_silence():
    silent = {n: replace(answer_for(triaged(worlds.history(n), n)), claims=()) for n in range(20)}
    assert sum(any(oracle.omissions(worlds.history(n), one)) for n, one in silent.items()) > 5
