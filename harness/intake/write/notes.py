"""What an imported case records of its making, and what its reporter should be asked."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from harness.intake.candidate import Choice
from harness.intake.extract.code import files_read
from harness.intake.extract.contents import Reading
from harness.intake.write.differences import SYSTEMS
from harness.model.text.display import count

_MOST_TRIED_SHOWN = 20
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
    yield from _section("Ask the reporter:", questions(reading, choice))


def outcome(reading: Reading, choice: Choice) -> str | None:
    if choice.reproduced is None:
        return None
    if not choice.tried and not choice.stopped:
        return "Not reproduced: there was nothing to run."
    if not choice.reproduced:
        ending = _ENDINGS.get(choice.stopped, "")
        return f"Not reproduced in {count(len(choice.tried), 'run')}{ending}."
    reported, used = reading.value("platform"), choice.candidate.base.platform
    if reported and used and reported != used:
        there, here = SYSTEMS[reported], SYSTEMS[used]
        return f"Reproduced. It was reported on {there}, and fails the same way on {here}."
    return "Reproduced."


def questions(reading: Reading, choice: Choice) -> Iterator[str]:
    if choice.reproduced:
        return
    experiment, base = choice.candidate.experiment, choice.candidate.base
    if experiment.flaw or choice.reproduced is False:
        yield "Can you post one short script that shows the problem in a new environment?"
    if not experiment.symptom:
        yield "What exactly do you get (the whole traceback or output), and what did you expect?"
    for path in files_read(experiment.code):
        yield f"Can you attach {path}, or make its data in the script?"
    if unversioned := [name for name in base.packages if name not in reading.packages]:
        yield f"Which version of {', '.join(unversioned)} do you have? `pip freeze` tells."
    elif choice.reproduced is False and not base.constraints:
        yield "What does `pip freeze` print in the environment that fails?"
    if not (reading.value("python") and reading.value("platform")):
        yield "Which Python and operating system is this?"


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
