"""What an imported case records of its making, and what its reporter should be asked."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from harness.intake.candidate import Choice
from harness.intake.extract.code import files_read
from harness.intake.extract.contents import Reading
from harness.intake.write.differences import SYSTEMS
from harness.model.case.package_spec import as_version
from harness.model.text.display import count

_MOST_TRIED_SHOWN = 20
_SETTINGS = {"python": "Python", "platform": "operating system"}
_ENDINGS: dict[str | None, str] = {
    "budget": ", when the time ran out",
    "interrupted": ", when it was interrupted",
}
_MARKUP = re.compile(r"[\\`*_\[\]<>@|~&]")


def notes(reading: Reading, choice: Choice) -> Iterator[str]:
    """Lines of Markdown."""
    if finding := outcome(reading, choice):
        yield from (finding, "")
    yield from _section("Changes to the report's code:", choice.candidate.experiment.repairs)
    if choice.reproduced is False:
        yield from _section("Tried:", map(str, choice.tried[:_MOST_TRIED_SHOWN]))
    worked = [
        f"{name} {version}"
        for name in choice.candidate.base.packages
        for version in list(filter(as_version, reading.other_versions(name, worked=True)))[:1]
    ]
    yield from _section("The report also names these, but not as failing:", worked)
    yield from _section("Ask the reporter:", questions(reading, choice))


def outcome(reading: Reading, choice: Choice) -> str | None:
    """Whether a candidate showed the symptom. What that is evidence of, the answer says."""
    if choice.reproduced is None:
        return None
    if not choice.tried and not choice.stopped:
        return "There was nothing to run."
    if not choice.candidate.experiment.symptom and not choice.stopped:
        return f"No symptom was found in {count(len(choice.tried), 'run')}."
    if not choice.reproduced:
        ending = _ENDINGS.get(choice.stopped, "")
        return f"The symptom did not show in {count(len(choice.tried), 'run')}{ending}."
    reported, used = reading.value("platform"), choice.candidate.base.platform
    if reported and used and reported != used:
        return f"The symptom shows on {SYSTEMS[used]}. It was reported on {SYSTEMS[reported]}."
    return "The symptom shows."


def questions(reading: Reading, choice: Choice) -> Iterator[str]:
    """What to ask the reporter.

    Only for what the report lacks. A fault of ours is no reason to ask anything.
    """
    if choice.reproduced or choice.fault:
        return
    experiment, base = choice.candidate.experiment, choice.candidate.base
    if not (experiment.script or experiment.command):
        yield "Can you post one short script that shows the problem in a new environment?"
    elif experiment.flaw:
        yield f"Can you complete the report's code? As it stands, {experiment.flaw}."
    if not experiment.symptom and reading.wrong_results:
        yield "Which of the results in your report is wrong, and what did you expect?"
    elif not experiment.symptom:
        yield "What exactly do you get (the whole traceback or output), and what did you expect?"
    for path in files_read(experiment.code):
        how = "" if reading.attachments else f"attach {path}, or "
        yield f"Can you {how}make the data of {path} in the script?"
    if unversioned := [name for name in base.packages if name not in reading.packages]:
        yield f"Which version of {', '.join(unversioned)} do you have? `pip freeze` tells."
    elif choice.reproduced is False and experiment.is_runnable and not base.constraints:
        yield "What does `pip freeze` print in the environment that fails?"
    unnamed = [name for key, name in _SETTINGS.items() if not reading.value(key)]
    if unnamed:
        yield f"Which {' and '.join(unnamed)} is this?"


def _section(heading: str, entries: Iterable[str]) -> Iterator[str]:
    if lines := [f"- {_as_text(entry)}" for entry in entries]:
        yield from (heading, "", *lines, "")


def _as_text(entry: str) -> str:
    """Whatever the report or an attempt put into it makes no markup, and breaks no line of YAML."""
    printable = "".join(filter(str.isprintable, " ".join(entry.split())))
    parts = printable.split("`")
    if len(parts) % 2 == 0:
        parts = [printable]
    parts[::2] = [_MARKUP.sub(r"\\\g<0>", part) for part in parts[::2]]
    return "`".join(parts)
