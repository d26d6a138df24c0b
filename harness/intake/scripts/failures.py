"""Scripts for a failure: an exception, a warning, a crash, a hang or a complaint."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from harness.intake.extract.contents import Reading
from harness.intake.extract.symptoms import Mention
from harness.intake.names import names
from harness.intake.report.blocks.block import Block, Kind, Label, Step
from harness.intake.scripts import commands
from harness.intake.scripts.composer import Composer
from harness.intake.scripts.experiment import Experiment, Script
from harness.intake.scripts.joins import as_at_the_prompt, code_blocks, expression_of, joinings
from harness.model.case.symptom import Symptom
from harness.model.text import tracebacks
from harness.record import replace

_MOST_BLOCKS_TRIED = 4
_IMPORT_ERRORS = ("ImportError", "ModuleNotFoundError")
CLEAN_EXIT = Symptom(exit_code=0)
_IPYTHON_FRAME = rf"^ {tracebacks.IPYTHON_ARROW} \d"
_DRAWING = """\
for method in ("__repr__", "_repr_png_", "_repr_html_", "_repr_latex_"):
    getattr(value, method, str)()
"""


def experiments(composer: Composer, mention: Mention) -> Iterator[Experiment]:
    reading = composer.reading
    blank = about(mention, reading)
    for block in nearest_first(reading, mention)[:_MOST_BLOCKS_TRIED]:
        for joined in joinings(reading.blocks, block, _step_that_shows(block, mention)):
            for body in _bodies(joined.steps, reading):
                experiment = replace(blank, script=Script(body), script_line=joined.line)
                experiment = _letting_it_out(experiment)
                yield from commands.as_it_was_run(experiment.repaired(*joined.repairs), reading)
    for step in commands.one_liners(reading.blocks):
        yield replace(blank, script=Script(step.source), script_line=step.line)
    if module := _module_that_fails_to_load(composer, mention):
        experiment = replace(blank, script=Script(f"import {module}\n"), script_line=mention.line)
        yield experiment.repaired(f"wrote `import {module}`, since the failure is in that import")


def about(mention: Mention, reading: Reading) -> Experiment:
    """An experiment that has its symptom, and nothing to run yet."""
    healthy = list(
        dict.fromkeys(Symptom(exception=one.symptom.exception) for one in reading.wanted)
    )
    return Experiment(
        symptom=mention.symptom,
        healthy=(*healthy, CLEAN_EXIT) if healthy else (),
        quote=mention.quote,
        symptom_line=mention.line,
    )


def draft(composer: Composer) -> Experiment:
    """What there is, where the report lacks a symptom or code that parses."""
    reading = composer.reading
    blank = about(reading.failures[0], reading) if reading.failures else Experiment()
    if blocks := code_blocks(reading.blocks):
        joined = next(joinings(reading.blocks, max(blocks, key=lambda block: len(block.text))))
        script = Script(as_at_the_prompt(joined.steps))
        return replace(blank, script=script, script_line=joined.line).repaired(*joined.repairs)
    if fragments := [block for block in reading.blocks if block.kind is Kind.FRAGMENT]:
        longest = max(fragments, key=lambda block: len(block.text))
        flaw = "its line breaks or indentation are lost, so it needs an edit"
        if longest.is_cut:
            flaw = "it is too long to be read whole, and was cut"
        return replace(blank, script=Script(longest.text), script_line=longest.line, flaw=flaw)
    return replace(blank, flaw="the report has no code")


def nearest_first(reading: Reading, mention: Mention) -> list[Block]:
    """The code just before a failure is most likely its cause, and code in a sentence least."""
    shown_at = [one.line for one in reading.failures if one.symptom == mention.symptom]

    def rank(block: Block) -> tuple[bool, bool, bool, bool, int]:
        distances = [line - block.line for line in shown_at if line >= block.line]
        holds_it = any(block.line <= line <= block.end for line in shown_at)
        return (
            reading.report.is_by_others(block.line),
            block.is_inline,
            block.label is Label.GOOD and not holds_it,
            not distances,
            min(distances, default=block.line),
        )

    return sorted(code_blocks(reading.blocks), key=rank)


def _step_that_shows(block: Block, mention: Mention) -> Step | None:
    if block.kind is not Kind.SESSION or not block.line <= mention.line <= block.end:
        return None
    return next((step for step in reversed(block.steps) if step.line <= mention.line), None)


def _bodies(steps: Sequence[Step], reading: Reading) -> Iterator[str]:
    """A notebook also draws a cell's last value, and that may be what fails."""
    *earlier, last = steps
    yield as_at_the_prompt(steps)
    value = expression_of(last)
    if value and not last.shown and next(reading.report.find(_IPYTHON_FRAME), None):
        yield f"{as_at_the_prompt(earlier)}value = {value}\n{_DRAWING}"


def _letting_it_out(experiment: Experiment) -> Experiment:
    """Some reporters show their bug with a test that expects its exception."""
    assert experiment.script and experiment.symptom
    name = experiment.symptom.exception
    expecting = rf"with (?:pytest\.raises|self\.assertRaises\w*)\({name}\b.*\):$"
    body, count = re.subn(expecting, "if True:", experiment.script.body, flags=re.MULTILINE)
    if not count:
        return experiment
    return replace(experiment, script=Script(body)).repaired(f"no longer catches the {name}")


def _module_that_fails_to_load(composer: Composer, mention: Mention) -> str | None:
    for frames in composer.reading.frames_of.values():
        if frames[0].function != "<module>" or not frames[0].module:
            return None
        return frames[0].module.removesuffix(".__init__")
    if composer.subject and mention.symptom.exception in _IMPORT_ERRORS:
        return names().module(composer.subject)
    return None
