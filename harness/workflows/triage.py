"""`repro triage`: from a report to its answer.

    cli/issues.py -> api/issues.py     reads the report, and calls `triage` below
    triage                             makes the case, runs it, and takes the steps; all is stored
    model/answer/outcome.py            `answer_for` makes the `Answer` from what is stored
    render/reply                       words it

A step only gathers cells. What may be claimed from them is for `model/answer/claims.py` to say.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import dropwhile, islice
from typing import Literal

from packaging.version import Version

from harness.engine.core import Engine
from harness.engine.events import Note
from harness.engine.options import RunOptions
from harness.engine.runs.batch import run_here
from harness.engine.runs.replay import Plan
from harness.engine.runs.session import Session
from harness.engine.trials.runner import trying
from harness.errors import BadInput, HarnessError, Interrupted, OutOfTime
from harness.intake.imported import Imported
from harness.intake.importer import Importer
from harness.model.answer.definition import Behaviour
from harness.model.answer.record import CaseRecord
from harness.model.answer.results import Results
from harness.model.case.axis import Axis
from harness.model.case.definition import Case, Cell
from harness.model.case.expand import expand
from harness.model.results.searches import Workaround
from harness.record import Record
from harness.search.bisect.unreleased import search_default_branch
from harness.search.command import Command
from harness.search.explain.driver import explain
from harness.search.shrink.driver import shrink
from harness.search.workarounds import workarounds
from harness.system import cancellation
from harness.system.cancellation import Deadline
from harness.workflows.importing import discard_case, earlier_case, store_case
from harness.workflows.investigation import Investigation
from harness.workspace.root import Workspace
from harness.workspace.stored.case_record import read_case_records, record_of

# Each share is of the time that is left when its step begins.
_SHARE_FOR_CANDIDATES = 0.6
_SHARE_FOR_THE_RUN = 0.5

_SAMPLES_AMONG_FAILURES = 8
_MOST_WORKAROUNDS = 2


def triage(
    engine: Engine,
    workspace: Workspace,
    importer: Importer,
    command: Command,
    deadline: Deadline,
    on_news: Callable[[CaseRecord], None],
) -> None:
    """Stores a case named `command.case`, and all that can be found out about it in time.

    `on_news` is called whenever more is stored: the outcome first, then the range, then the rest.
    Given the same report again, it goes on with that case.
    """
    name = command.case
    case = earlier_case(workspace, name, importer)
    if case is None:
        engine.tell(Note("1. looking for a script and an environment that show the bug"))
        case = _import(engine, workspace, importer, name, deadline, on_news)

    def run(cells: list[Cell], until: Deadline, *, changed: bool = False) -> CaseRecord:
        options = RunOptions(resume=True, changed=changed)
        with until.enforced():
            _, done = Session(engine, workspace.runs, Plan(cells), options).run(run_here)
        if not done.finished and not until.has_passed:  # a run takes Ctrl-C in silence
            raise KeyboardInterrupt
        return read_case_records(workspace, [name])[name]

    engine.tell(Note("2. how the case's own environment and the newest release behave"))
    cells = expand(case, engine.world)
    urgent = _urgent(cells, record_of(workspace, name))
    record = run(urgent, deadline.share(_SHARE_FOR_THE_RUN))
    on_news(record)
    if not Results(record).failing or case.draft:
        return

    def run_the_other_cells(it: Investigation) -> None:
        if urgent != cells:
            it.keep_runs(run(cells, Deadline(cancellation.seconds_left()), changed=True))

    others = Step("how the case's other environments behave", run_the_other_cells, 0.4)
    with trying(engine, workspace.runs) as trials:
        trials.patience = importer.patience
        it = Investigation(trials, record, command, workspace.searches.save, on_news)
        investigate(it, deadline, (*TO_THE_RANGE, others, *THE_REST))


def _import(
    engine: Engine,
    workspace: Workspace,
    importer: Importer,
    name: str,
    deadline: Deadline,
    on_news: Callable[[CaseRecord], None],
) -> Case:
    def store(found: Imported) -> None:
        discard_case(workspace, name)
        store_case(workspace, name, found, importer.submitted)

    def store_at_once(found: Imported) -> None:
        store(found)
        if record := record_of(workspace, name):
            on_news(record)

    with deadline.enforced(), trying(engine) as trials:
        found = importer.best(trials, name, deadline.share(_SHARE_FOR_CANDIDATES), store_at_once)
    store(found)
    if found.choice.stopped == "interrupted":
        raise KeyboardInterrupt
    return workspace.case(name)


def _urgent(cells: list[Cell], record: CaseRecord | None) -> list[Cell]:
    """Where the bug has shown already, another system or a workaround can wait for the range."""
    if not (record and record.intake and record.intake.cell and record.intake.cell.fails):
        return cells
    return [cell for cell in cells if cell is cells[0] or "latest" in cell.axes.values()]


def measure_the_rate(it: Investigation) -> None:
    """A flaky bug's rate decides how often every later pass is repeated."""
    failing = it.failing()
    if failing.shows_bug:
        if any(cell.verdict == "flaky" for cell in Results(it.record).cells):
            it.trials.suspect_flakiness()
        it.keep_trial(it.trials.calibrate(failing))


def try_the_newest_release(it: Investigation) -> None:
    if it.case.subject_key:
        it.try_release("latest")


def bisect_the_releases(it: Investigation) -> None:
    if it.case.subject_key:
        it.bisect(it.case.subject_key, "..")


def bisect_the_days(it: Investigation) -> None:
    """Looks for a dependency that made the change, where no release of the subject did."""
    answer = it.answer
    assert answer.headline
    failing, newest = answer.headline.cell, answer.newest
    if not failing.as_of or set(failing.imported) <= {it.case.subject}:
        return
    own_fixes = [claim for claim in it.claims("fixed") if not claim.also_moved]
    if newest and newest.behaviour is Behaviour.RIGHT and not own_fixes:
        it.bisect("as_of", "release..today")
    elif not it.claims("broke"):  # from the subject's own day, when it presumably worked
        it.bisect("as_of", f"release..{failing.as_of}")


def look_among_the_failures(it: Investigation) -> None:
    if search := it.bisects.get((it.case.subject_key or "", "..")):
        it.keep(search.find_more_edges(_SAMPLES_AMONG_FAILURES))


def shrink_the_script(it: Investigation) -> None:
    found = shrink(it.trials, it.case, it.failing_axes, cancellation.seconds_left(), lambda _: None)
    it.keep(found)
    if found.stopped == "interrupted":
        raise KeyboardInterrupt


def find_the_guilty_package(it: Investigation) -> None:
    if it.claims("broke", "fixed") or any(claim.is_exact for claim in it.claims("changed")):
        return
    found = explain(
        it.trials, it.case, it.failing_axes, it.command.line("explain", it.failing_axes)
    )
    it.keep(found)
    axes = [Axis.parse(factor.axis) for factor in found.factors if not factor.builds]
    for axis in [one for one in axes if one.is_installable and one.name != it.case.subject][:1]:
        it.bisect(axis.key, "..")


def try_workarounds(it: Investigation) -> None:
    found: list[Workaround] = []
    edges = it.claims("broke", "fixed")
    holding = workarounds(it.trials, it.failing(), it.record, it.answer, edges)
    for workaround in islice(holding, _MOST_WORKAROUNDS):
        found.append(workaround)
        it.keep_workarounds(found)


def look_for_an_unreleased_fix(it: Investigation) -> None:
    newest = it.answer.newest
    if not (it.case.subject_key and newest and newest.release and newest.cell.fails):
        return
    releases = it.trials.engine.backend.releases(it.case, Axis.parse(it.case.subject_key))
    ahead = [one for one in releases if one.version > Version(newest.release) and not one.is_yanked]
    if ahead:
        it.try_release(str(ahead[-1].version))
    if found := search_default_branch(it.trials, it.try_release("latest"), it.command):
        it.keep(found)


def find_the_commits(it: Investigation) -> None:
    for search in it.bisects.values():
        if search.can_reach_commits:
            it.keep(search.find_commits())


class Step(Record, frozen=True):
    """One thing to find out. If it does not apply, its function returns at once."""

    question: str  # completes "Not known, since the time ran out: ..."
    take: Callable[[Investigation], None]
    share: float


# What a reply needs most comes first.
TO_THE_RANGE = (
    Step("how often it fails", measure_the_rate, 0.3),
    Step("how the newest release ends", try_the_newest_release, 0.4),
    Step("which releases broke it and fixed it", bisect_the_releases, 0.6),
)
THE_REST = (
    Step("whether a dependency broke it or fixed it", bisect_the_days, 0.5),
    Step("which package it depends on", find_the_guilty_package, 0.5),
    Step("whether it came more than once", look_among_the_failures, 0.25),
    Step("which install avoids it", try_workarounds, 0.5),
    Step("how small the script can be", shrink_the_script, 0.5),
    Step("whether a fix awaits its release", look_for_an_unreleased_fix, 0.5),
    Step("the guilty commit", find_the_commits, 1),
)


Ending = Literal["done", "out of time", "failed"]


def investigate(it: Investigation, deadline: Deadline, steps: Sequence[Step]) -> None:
    """Takes each step in its share of the time. Those that ran out then get what is left."""

    def take(step: Step, until: Deadline) -> Ending:
        return _take(step, steps.index(step), it, until)

    endings = {step: take(step, deadline.share(step.share)) for step in steps}

    # The later steps are taken again too, since they build on the earlier ones.
    for step in dropwhile(lambda step: endings[step] != "out of time", steps):
        if not deadline.has_passed and (ending := take(step, deadline)) != "out of time":
            endings[step] = ending

    it.keep_open_questions(
        unfinished=[step.question for step in steps if endings[step] == "out of time"],
        failed=[step.question for step in steps if endings[step] == "failed"],
    )


def _take(step: Step, number: int, it: Investigation, deadline: Deadline) -> Ending:
    """Takes one step. One that fails leaves the others their time."""
    it.trials.note(f"{number + 3}. {step.question}")  # after the import and the run
    try:
        with deadline.enforced():
            step.take(it)
    except OutOfTime:
        return "out of time"
    except Interrupted:
        raise
    except BadInput as why:  # it does not apply, as with a range of one release
        it.trials.note(f"left out: {why}")
    except HarnessError as error:
        it.trials.note(f"no answer: {error}")
        return "failed"
    return "done"
