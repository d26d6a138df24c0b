"""How the outputs of two cells differ, and which cells of a run are alike."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np

from harness.model.outputs.content import (
    CHANNELS,
    Content,
    Line,
    Numbers,
    joined,
    read_file,
    read_text,
)
from harness.model.outputs.noise import MARGIN, Noisy, distance, with_noise
from harness.model.results.run import STDOUT, Attempt, CellResult, Difference, Output, Tolerance
from harness.record import Record, replace

# Gives what was kept under a hash, if it is still there.
Kept = Callable[[str], bytes | None]

# Noise in such a line surprises nobody. It is still only noise if two runs show it to be.
_OF_A_TIMING = re.compile(
    r"\b(?:took|elapsed|time|seconds|duration|runtime)\b|\d ?(?:[nuµμm]?s|m?secs?|it/s|s/it)\b",
    re.IGNORECASE,
)


class Produced(Record, frozen=True, dict=True):
    """All that one cell printed, saved and showed, in two attempts or more."""

    attempts: Sequence[Attempt]
    kept: Kept
    tolerance: Tolerance | None = None

    @cached_property
    def _runs(self) -> list[dict[str, Content]]:
        """The outputs of each distinct attempt, by their names."""
        distinct = {(one.output_digest, one.saved_files): one for one in self.attempts}
        return [self._read(attempt) for attempt in distinct.values()]

    def _read(self, attempt: Attempt) -> dict[str, Content]:
        whole = self.kept(attempt.output_digest or "")
        stdout = read_text(whole.decode() if whole else attempt.printed or "")
        if attempt.is_output_cut and not whole:
            stdout.lines.append(Line((attempt.output_digest,), np.empty(0), "..."))
        files = {
            file.name: read_file(file.name, file.sha256, self.kept(file.sha256))
            for file in attempt.saved_files
        }
        return {STDOUT: stdout} | files

    @cached_property
    def outputs(self) -> dict[str, Noisy]:
        """A file that only some attempts saved is noise, and is left out."""
        first, *others = self._runs
        always = [name for name in first if all(name in other for other in others)]
        return {name: with_noise(first[name], [one[name] for one in others]) for name in always}

    @cached_property
    def names(self) -> set[str]:
        return {name for run in self._runs for name in run}

    @cached_property
    def noise(self) -> tuple[Difference, ...]:
        """How its attempts differ from each other, beyond the tolerance."""
        first, *others = self._runs
        found: dict[str, Difference] = {}
        for other in others:
            for name in sorted(first.keys() | other.keys()):
                if name not in first or name not in other:
                    found[name] = Difference(name, "added" if name in other else "removed")
                elif one := _between(
                    name, with_noise(first[name], []), with_noise(other[name], []), self.tolerance
                ):
                    found.setdefault(name, one)
        return tuple(found.values())

    @property
    def is_unstable(self) -> bool:
        """Whether it has other noise than that of timings."""
        if {difference.name for difference in self.noise} != {STDOUT}:
            return bool(self.noise)
        noisy = [
            line for line, spread in self.outputs[STDOUT].lines() if spread is None or spread.any()
        ]
        return not (noisy and all(_OF_A_TIMING.search(line.text or "") for line in noisy))

    @property
    def text(self) -> str:
        return self.outputs[STDOUT].masked[: len(self.attempts[0].printed or "") * 2]

    def differences(self, new: Produced) -> tuple[Difference, ...]:
        """How another cell's outputs differ from these. The noise of neither counts."""
        found: list[Difference | None] = []
        for name in dict.fromkeys([*self.outputs, *new.outputs]):
            if name not in self.names or name not in new.names:
                found.append(Difference(name, "added" if name in new.names else "removed"))
            elif name in self.outputs and name in new.outputs:
                found.append(_between(name, self.outputs[name], new.outputs[name], self.tolerance))
        return tuple(filter(None, found))


def produced_by(
    cells: Iterable[CellResult], kept: Kept, tolerance: Tolerance | None
) -> Produced | None:
    """Of one cell's results. None if no output was recorded."""
    attempts = [attempt for cell in cells for attempt in cell.attempts if attempt.output_digest]
    return Produced(attempts, kept, tolerance) if attempts else None


_Steady = list[tuple[Line, Numbers]]


def _steady_lines(old: Noisy, new: Noisy) -> tuple[_Steady, _Steady]:
    """Where the two have as many lines, one that is noise in either is left out of both."""
    lost = [{n for n, spread in enumerate(one.spreads) if spread is None} for one in (old, new)]
    if len(old.spreads) == len(new.spreads):
        lost = [lost[0] | lost[1]] * 2
    before, after = (
        [
            (line, spread)
            for n, (line, spread) in enumerate(one.lines())
            if n not in gone and spread is not None
        ]
        for one, gone in zip((old, new), lost, strict=True)
    )
    return before, after


def _between(name: str, old: Noisy, new: Noisy, tolerance: Tolerance | None) -> Difference | None:
    sides = _steady_lines(old, new)
    # Lines are joined, since an array is wrapped otherwise when its numbers get other digits.
    old_words, new_words = ([word for line, _ in side for word in line.words] for side in sides)
    before, after = (joined(line.numbers for line, _ in side) for side in sides)
    kind = old.content.kind if old.content.kind == new.content.kind else "bytes"
    found = None
    if before.size == after.size and (old_words == new_words or kind != "picture"):
        spread = np.maximum(*(joined(spread for _, spread in side) for side in sides))
        found = _of_numbers(name, before, after, spread, tolerance, is_picture=kind == "picture")
    if old_words != new_words:
        return replace(found or Difference(name, kind), kind="size" if kind == "picture" else kind)
    if found or tolerance:
        return found
    return Difference(name, "text") if _is_spelt_otherwise(*sides) else None


def _of_numbers(
    name: str,
    before: Numbers,
    after: Numbers,
    spread: Numbers,
    tolerance: Tolerance | None,
    *,
    is_picture: bool,
) -> Difference | None:
    """The tolerance is that of `numpy.isclose`, with the earlier cell as the reference."""
    tolerance = tolerance or Tolerance()
    apart = distance(before, after)
    size = np.where(np.isfinite(before), np.abs(before), 0)
    with np.errstate(all="ignore"):
        is_real = apart > MARGIN * spread
        differs = is_real & (apart > tolerance.atol + tolerance.rtol * size)
        if not differs.any():
            return None
        absolute = float(apart[is_real].max())
        relative = float((apart[is_real] / size[is_real]).max())
    if is_picture:
        pixels = differs.reshape(-1, CHANNELS).any(axis=1)
        return Difference(name, "picture", absolute, None, int(pixels.sum()), pixels.size)
    sizes = [one if np.isfinite(one) else None for one in (absolute, relative)]
    return Difference(name, "numbers", sizes[0], sizes[1], int(differs.sum()), differs.size)


def _is_spelt_otherwise(old: _Steady, new: _Steady) -> bool:
    """With the same words and numbers. Noise changes a line's spelling too."""
    if any(spread.any() for _, spread in (*old, *new)):
        pairs = zip(old, new, strict=False) if len(old) == len(new) else ()
        return any(a.text != b.text and not (x.any() or y.any()) for (a, x), (b, y) in pairs)
    return [line.text for line, _ in old] != [line.text for line, _ in new]


def group_outputs(
    cells: Iterable[CellResult], kept: Kept, tolerance: Tolerance | None
) -> Iterator[Output]:
    """Each group has the cells of a case that do not differ from its first one."""
    by_case: dict[str, list[tuple[Produced, list[CellResult]]]] = {}
    for cell in cells:
        if produced := produced_by([cell], kept, tolerance):
            groups = by_case.setdefault(cell.case, [])
            alike = (some for first, some in groups if _are_alike(first, produced))
            if (members := next(alike, None)) is None:
                groups.append((produced, members := []))
            members.append(cell)
    for groups in by_case.values():
        reference = groups[0][0]
        for produced, members in groups:
            yield Output(
                case=members[0].case,
                text=produced.text,
                cells=tuple(cell.axes for cell in members),
                unstable=produced.is_unstable,
                other_text=produced.attempts[-1].printed if produced.is_unstable else None,
                files=produced.attempts[0].saved_files,
                differences=reference.differences(produced),
                noise=produced.noise,
            )


def _are_alike(first: Produced, other: Produced) -> bool:
    """An unstable cell differs from none in its noisy parts, so it joins no steady group."""
    return first.is_unstable == other.is_unstable and not first.differences(other)
