"""The groups of `run --outputs`: the first one's text, and how each other differs from it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from harness.model.case.axis import Axes
from harness.model.results.outputs import diff_lines, first_lines
from harness.model.results.run import Output
from harness.record import Record
from harness.render.words import setting

_MOST_CELLS_NAMED = 6


class OutputView(Record, frozen=True):
    """One group of cells' output, ready to be shown."""

    heading: str
    lines: list[str]


def view_outputs(outputs: Sequence[Output]) -> Iterator[OutputView]:
    """The groups of one case."""
    cells = [axes for output in outputs for axes in output.cells]
    keys = dict.fromkeys(key for axes in cells for key in axes)
    varying = [key for key in keys if len({axes.get(key) for axes in cells}) > 1]

    stable = [output for output in outputs if not output.unstable]
    for number, output in enumerate(stable, start=1):
        heading = f"Output {number} of {len(stable)}, from {_names(output.cells, varying)}"
        if number == 1:
            yield OutputView(f"{heading}:", first_lines(output.text.splitlines()) or ["(nothing)"])
        else:
            yield OutputView(f"{heading}, against 1:", diff_lines(stable[0].text, output.text))
    for output in outputs:
        if output.unstable:
            heading = f"Unstable: two runs of {_names(output.cells, varying)} differ:"
            yield OutputView(heading, diff_lines(output.text, output.other_text or ""))


def _names(cells: Sequence[Axes], varying: Sequence[str]) -> str:
    if not varying:
        return "the only cell that ran"
    names = []
    for axes in cells[:_MOST_CELLS_NAMED]:
        names.append(", ".join(setting(key, axes.get(key)) for key in varying))
    if others := len(cells) - len(names):
        names.append(f"and {others:,} more")
    return "; ".join(names)
