"""Scripts for a wrong result, as far as the report's text tells which one it is."""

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


def experiments(composer: Composer) -> Iterator[Experiment]:
    reading = composer.reading
    for result in reading.wrong_results:
        joined = next(joinings(reading.blocks, result.block, result.step))
        body, is_marked = _body(joined.steps, result)
        yield Experiment(
            script=Script(body),
            symptom=printing(result.text, is_marked),
            healthy=(printing(result.expected, is_marked),) if result.expected else (),
            is_a_guess=not result.is_called_wrong,
            script_line=joined.line,
            symptom_line=result.line,
            repairs=joined.repairs,
        )


def _body(steps: Sequence[Step], result: Result) -> tuple[str, bool]:
    """The code, and whether its last value is marked."""
    *earlier, last = steps
    start = as_at_the_prompt(earlier)
    if result.step is None and any("print" in step.source for step in earlier):
        return start + last.source, False
    if printed := printed_by(last):
        return f"{start}print({marked(printed)})\n", True
    return start + showing(last, marked("repr({value})")), expression_of(last) is not None


def printing(text: str, is_marked: bool) -> Symptom:
    text = " ".join(text.split())
    return Symptom(prints=f"{_OPENING} {text} {_CLOSING}" if is_marked else text)


def marked(arguments: str) -> str:
    return f'"{_OPENING}", {arguments}, "{_CLOSING}"'


def printed_by(step: Step) -> str | None:
    """The arguments of a plain `print`."""
    match statements(step.source):
        case [ast.Expr(ast.Call(ast.Name("print"), arguments, keywords=[]))] if arguments:
            return ", ".join(map(ast.unparse, arguments))
    return None
