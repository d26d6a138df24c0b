"""The groups of `run --outputs`: the first one's text, and how each other differs from it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from harness.model.case.axis import Axes
from harness.model.results.outputs import diff_lines, first_lines
from harness.model.results.run import STDOUT, Difference, Output
from harness.model.text.display import count
from harness.record import Record
from harness.render.words import setting

_MOST_CELLS_NAMED = 6
_MOST_DIFFERENCES = 10
_IS_NOISE = "That is noise, and no release is blamed for it:"
_NOT_KEPT = " (too large to keep, so only its hash is compared)"
_KINDS = {
    "text": "the text differs",
    "values": "the values or their shape differ",
    "size": "the picture has another size",
    "bytes": "the bytes differ",
}


class OutputView(Record, frozen=True):
    """One group of cells' output, ready to be shown."""

    heading: str
    lines: list[str]
    output: Output | None = None  # None for a remark on noise


def view_outputs(outputs: Sequence[Output]) -> Iterator[OutputView]:
    """The groups of one case."""
    cells = [axes for output in outputs for axes in output.cells]
    keys = dict.fromkeys(key for axes in cells for key in axes)
    varying = [key for key in keys if len({axes.get(key) for axes in cells}) > 1]

    for number, output in enumerate(outputs, start=1):
        heading = f"Output {number} of {len(outputs)}, from {_names(output.cells, varying)}"
        lines = _against_the_first(outputs[0], output) if number > 1 else _whole(output)
        heading += ", against 1:" if number > 1 else ":"
        yield OutputView(heading, lines, output)
    for output in outputs:
        if output.unstable:
            heading = f"Unstable: two runs of {_names(output.cells[:1], varying)} differ"
            lines = difference_lines(output.noise) or diff_lines(
                output.text, output.other_text or ""
            )
            yield OutputView(f"{heading}. {_IS_NOISE}", lines)
    for output in [one for one in outputs if one.noise and not one.unstable][:1]:
        heading = f"Timings differ between two runs of one cell. {_IS_NOISE}"
        yield OutputView(heading, difference_lines(output.noise))


def _whole(output: Output) -> list[str]:
    files = [f"Saved: {file.name}{_NOT_KEPT * (not file.is_kept)}" for file in output.files]
    return [*first_lines(output.text.splitlines()), *first_lines(files)] or ["(nothing)"]


def _against_the_first(first: Output, output: Output) -> list[str]:
    is_text_alike = first.text == output.text or (
        output.differences and STDOUT not in {one.name for one in output.differences}
    )
    lines = [] if is_text_alike else diff_lines(first.text, output.text)
    return [*difference_lines(output.differences), *lines]


def difference_lines(differences: Sequence[Difference]) -> list[str]:
    """Such as: In stdout, 2 of 3 numbers differ, by at most 0.001 (absolute) and 0.02 (relative)"""
    lines = list(map(_difference, differences[:_MOST_DIFFERENCES]))
    if others := len(differences) - len(lines):
        lines.append(f"And {count(others, 'more file')}")
    return lines


def _difference(one: Difference) -> str:
    name = "stdout" if one.name == STDOUT else one.name
    if one.kind in ("added", "removed"):
        return f"Only the {'second' if one.kind == 'added' else 'first'} saves {name}"
    parts = [_KINDS[one.kind]] if one.kind in _KINDS else []
    if one.kind == "picture":
        parts.append(f"{one.count:,} of {one.total:,} pixels differ")
    elif one.count:
        sizes = f"{_size(one.absolute)} (absolute) and {_size(one.relative)} (relative)"
        verb = "differs" if one.count == 1 else "differ"
        parts.append(f"{one.count:,} of {count(one.total, 'number')} {verb}, by at most {sizes}")
    return f"In {name}, {', and '.join(parts)}"


def _size(number: float | None) -> str:
    return "inf" if number is None else f"{number:.3g}"


def _names(cells: Sequence[Axes], varying: Sequence[str]) -> str:
    if not varying:
        return "the only cell that ran"
    names = []
    for axes in cells[:_MOST_CELLS_NAMED]:
        names.append(", ".join(setting(key, axes.get(key)) for key in varying))
    if others := len(cells) - len(names):
        names.append(f"and {others:,} more")
    return "; ".join(names)
