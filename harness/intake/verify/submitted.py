"""The experiment for a script that a writer or the user hands in, in place of the report's."""

from __future__ import annotations

from typing import Literal

from harness.engine.trials.trial import Trial
from harness.errors import BadInput
from harness.intake.extract.contents import Reading
from harness.intake.scripts.composer import Composer
from harness.intake.scripts.experiment import Experiment, Script
from harness.intake.scripts.failures import CLEAN_EXIT
from harness.intake.verify.quotes import Quotes, symptom_of
from harness.model.answer.evidence import Failure, stops_at_a_gap
from harness.model.case.axis import SUBJECT, Axis, package_key, package_names, variables_of
from harness.model.case.symptom import Symptom, is_a, spans_of
from harness.model.text.source import parse
from harness.model.text.tracebacks import calls_of
from harness.workspace.cases.submission import Submission, as_symptom

FAILED_ASSERTION = Symptom(exception="AssertionError")
# A pattern that is found in this would be found in any output.
_ANY_TEXT = "Zq xjv 7 wkpf, gzm_b.(qv)\nyxq"
_ORIGINS = {"writer": "the writer's", "user": "one that was handed in"}


def as_experiment(
    submission: Submission, composer: Composer, author: Literal["writer", "user"]
) -> Experiment:
    """Raises BadInput if it cannot be run, or could not tell a failure from a right run."""
    code = submission.text
    if parse(code) is None:
        raise BadInput(f"{submission.path}: this is not valid Python. `repro try` shows the line.")
    axes = submission.portable_axes()
    if SUBJECT in axes:
        if not composer.subject:
            raise BadInput("subject= needs to know the package. Name it with --subject.")
        axes[package_key(composer.subject)] = axes.pop(SUBJECT)
    if author == "writer" and not composer.may_guess_packages:
        unknown = [name for name in package_names(axes) if not composer.is_borne_out(name)]
        axes = {key: one for key, one in axes.items() if Axis.parse(key).name not in unknown}

    symptom = as_symptom(submission.symptom) if submission.symptom else None
    healthy = tuple(map(as_symptom, submission.healthy))
    for sign in filter(None, (symptom, *healthy)):
        if sign.is_text and sign.output and spans_of(sign.output, _ANY_TEXT):
            raise BadInput(f"any text would match /{sign.output}/. Quote what the script prints.")
    if symptom and symptom.is_text and CLEAN_EXIT in healthy:
        raise BadInput("any other output would count as healthy. Say what a right run prints.")

    experiment = Experiment(
        script=Script(code),
        symptom=symptom,
        healthy=healthy,
        env=variables_of(axes),
        packages=tuple(package_names(axes)),
        author=author,
        axes={key: one for key, one in axes.items() if not Axis.parse(key).is_variable},
    )
    whose = f"the script is {_ORIGINS[author]}, and not the reporter's"
    return composer.finished(experiment.repaired(whose))


def symptom_to_take(experiment: Experiment, trial: Trial, reading: Reading) -> Symptom | None:
    """The symptom of a script that came with none, from its failure. None for a mere slip."""
    attempt = trial.result.first_failure
    raised = attempt.disrupting_exception
    if attempt.crash or raised is None:
        return next(iter(trial.cell.case.shown_in(attempt)), None)
    if mention := Quotes(reading).mention_of(raised, calls_of(attempt)):
        return mention.symptom
    if stops_at_a_gap(attempt):
        return None
    # A model's misuse of a package also raises, and may well be right on some other release.
    is_the_subjects = Failure(trial.cell.case, trial.result).is_through_subject
    is_meant = is_a(raised, "AssertionError") or (is_the_subjects and not reading.shows_failure)
    return symptom_of(raised) if is_meant or experiment.author == "user" else None
