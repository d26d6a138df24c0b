"""Scripts for a wrong result."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence

from harness.intake.extract.symptoms.results import Result
from harness.intake.report.blocks.block import Step
from harness.intake.scripts.composer import Composer
from harness.intake.scripts.experiment import Experiment, Script
from harness.intake.scripts.joins import as_at_the_prompt, expression_of, joinings, showing
from harness.model.case.symptom import Symptom
from harness.model.text.source import statements

# A right value may hold the wrong one, as `x + 1` holds `x`. These mark where it starts and ends.
_OPENING, _CLOSING = "<<", ">>"
_PLAIN_DISPLAYS = ("repr({value})", "{value}")


def experiments(composer: Composer) -> Iterator[Experiment]:
    reading = composer.reading
    for result in reading.wrong_results:
        for joined in joinings(reading.blocks, result.block, result.step):
            for body, is_marked in _bodies(composer, joined.steps, result):
                healthy = (_printing(result.expected, is_marked),) if result.expected else ()
                yield Experiment(
                    script=Script(body),
                    symptom=_printing(result.text, is_marked),
                    healthy=healthy,
                    script_line=joined.line,
                    symptom_line=result.line,
                    repairs=joined.repairs,
                )


def _printing(text: str, is_marked: bool) -> Symptom:
    text = " ".join(text.split())
    return Symptom(prints=f"{_OPENING} {text} {_CLOSING}" if is_marked else text)


def _bodies(
    composer: Composer, steps: Sequence[Step], result: Result
) -> Iterator[tuple[str, bool]]:
    """Each way in which the last value may have been shown, and whether it is marked."""
    *earlier, last = steps
    start = as_at_the_prompt(earlier)
    prints_more = result.step is None and any("print" in step.source for step in earlier)
    if printed := _printed_by(last):
        if not prints_more:
            yield f"{start}print({_marked(printed)})\n", True
        if prints_more or result.step is None:
            yield start + last.source, False
    elif expression_of(last) is None:
        yield start + last.source, False
    else:
        if prints_more:
            yield start + last.source, False
        own = [one for project in composer.projects(start) for one in project.displays]
        is_drawn = "\n" in result.text.strip() or not result.text.isascii()
        displays = [*own, *_PLAIN_DISPLAYS] if is_drawn else [*_PLAIN_DISPLAYS, *own[:1]]
        for display in displays:
            yield start + showing(last, _marked(display)), True


def _marked(arguments: str) -> str:
    return f'"{_OPENING}", {arguments}, "{_CLOSING}"'


def _printed_by(step: Step) -> str | None:
    """The arguments of a plain `print`."""
    match statements(step.source):
        case [ast.Expr(ast.Call(ast.Name("print"), arguments, keywords=[]))] if arguments:
            return ", ".join(map(ast.unparse, arguments))
    return None
