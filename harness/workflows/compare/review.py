"""The steps of one comparison."""

from __future__ import annotations

from collections.abc import Sequence

from harness.engine.core import Engine
from harness.engine.events import Note
from harness.engine.runs.selection import Pairs, prepared
from harness.errors import BadInput
from harness.model.case.axis import SUBJECT, Axis
from harness.model.case.definition import Case, Cell
from harness.model.results.review import Review
from harness.record import replace
from harness.workflows.compare.cases import cells_to_compare, compare_cases
from harness.workflows.compare.fairness import Pairing
from harness.workflows.compare.own_tests import case_for_tests, compare_tests, suite_of
from harness.workflows.compare.sides import Sides
from harness.workspace.arguments import parse_axes
from harness.workspace.root import Workspace


def review(
    engine: Engine,
    workspace: Workspace,
    subject: Axis,
    sides: Sides,
    cases: Sequence[Case],
    pairs: Pairs,
    *,
    with_tests: bool,
) -> Review:
    """`pairs` are the axes as they were typed."""
    axes = parse_axes(pairs, {subject.name}.union(*(case.packages for case in cases)))
    if {SUBJECT, subject.key} & {Axis.parse(key).bare_key for key in axes}:
        raise BadInput(f"{subject.name} cannot be an axis here. Give it as --before or --after.")

    def cells_of(case: Case) -> list[Cell]:
        if sides.is_a_strangers:  # whose code could send the case's secrets away
            case = replace(case, trusted=False, network=False)
        return cells_to_compare(engine, prepared(case, axes), axes)

    engine.tell(Note(f"{subject.name}: from {sides.before.label} to {sides.after.label}"))
    suite = suite_of(engine, sides) if with_tests else None
    pairing = Pairing(engine, subject, sides, typed=set(axes))
    found = Review(subject=subject.name, before=sides.before, after=sides.after)

    if cells := [cell for case in cases for cell in cells_of(case)]:
        run, compared = compare_cases(pairing, workspace, cells)
        found = replace(found, pairs=tuple(compared), run=run.id)

    if suite:
        cells = cells_of(case_for_tests(subject.name)) if suite.tests else []
        tests = [test for cell in cells for test in compare_tests(pairing, suite, cell)]
        found = replace(found, tests=tuple(tests))
    return found
