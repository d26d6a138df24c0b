"""Reading the searches of earlier releases. Their runs, locks and cases need no migration.

Format 1 (commit 4a4ca32) did not store which script and symptom a search was about.
Commit 640a1dd stored that, but only verdicts and the command line, and not the cells.
"""

from __future__ import annotations

import shlex
from collections.abc import Mapping

import msgspec

from harness.errors import BadInput
from harness.model.answer.record import CaseRecord
from harness.model.case.axis import Axis, conda_of, packages_of
from harness.model.case.expand import lay_over, name_axes
from harness.model.case.package_spec import as_version
from harness.model.results.history import ReleaseHistory
from harness.model.results.run import CellResult, Verdict
from harness.model.results.searches import Bisection, Explanation, Finding
from harness.record import replace
from harness.workspace.arguments import parse_axes, split_words


class TooOld(Exception):
    """Why a stored search cannot count in an answer, and the command that repeats it."""

    def __init__(self, found: Finding, why: str) -> None:
        command = getattr(found, "command", "") or f"repro shrink {found.case}"
        super().__init__(f"{command} ({why})")


def migrated(found: Finding, record: CaseRecord) -> Finding:
    """A search as this release would have stored it. Raises TooOld."""
    if not found.bug_id:
        raise TooOld(found, "it does not say which script it ran")
    try:
        if isinstance(found, Bisection) and found.verdicts and not found.cells:
            return _with_cells(found, record)
        if isinstance(found, Explanation) and found.factors and not found.fails_in:
            return _with_sides(found, record)
    except (BadInput, ValueError):
        raise TooOld(found, "its axes no longer fit the case") from None
    return found


def _with_cells(found: Bisection, record: CaseRecord) -> Bisection:
    for edge in found.edges:
        if edge.days.get(edge.before, "") > edge.days.get(edge.after, "9999"):
            raise TooOld(found, "it took a backport for the release before")
    fixed = _fixed_axes(found.command, record)
    cells = {
        value: _cell(record, fixed | {found.axis: value}, verdict, found.runner)
        for value, verdict in found.verdicts.items()
    }
    for edge in found.edges:  # a commit inside a merge is not among the verdicts
        verdicts = ("pass", "fail") if edge.change == "broke" else ("fail", "pass")
        for value, verdict in zip((edge.before, edge.after), verdicts, strict=True):
            cells[value] = _cell(record, fixed | {found.axis: value}, verdict, found.runner)
    is_of_releases = Axis.parse(found.axis).is_installable and all(map(as_version, cells))
    return replace(found, cells=cells, history=ReleaseHistory() if is_of_releases else None)


def _with_sides(found: Explanation, record: CaseRecord) -> Explanation:
    fixed = _fixed_axes(found.command, record)
    factors = []
    for factor in found.factors:
        moves = {one.axis: one.after for one in factor.together_with} | {
            factor.axis: factor.passing
        }
        factors.append(replace(factor, cell=_cell(record, fixed | moves, "pass", found.runner)))
    fails_in = _cell(record, fixed, "fail", found.runner)
    return replace(found, factors=tuple(factors), fails_in=fails_in)


def _fixed_axes(command: str, record: CaseRecord) -> dict[str, str | None]:
    """The axes to which a search's command line gave one value."""
    _, _, _, *words = shlex.split(command)
    pairs = split_words([word for word in words if "=" in word and word[0] != "-"]).axes
    fixed = [(name, text) for name, text in pairs if ".." not in text.rpartition("/")[2]]
    return {key: value for key, (value,) in parse_axes(fixed, record.case.packages).items()}


def _cell(
    record: CaseRecord, own: Mapping[str, str | None], verdict: str, runner: str
) -> CellResult:
    """A result with no attempts."""
    named = name_axes(record.case, {key: (value,) for key, value in own.items()})
    plain = {key: value for key, (value,) in named.items()}
    axes = lay_over(record.case, {}, record.defaults).shown | {
        key: value for key, value in plain.items() if value is not None
    }
    axes = {key: value for key, value in axes.items() if plain.get(key, value) is not None}
    return CellResult(
        record.case.name,
        axes,
        msgspec.convert(verdict, Verdict),
        runner=runner,
        installed={name: one for name, one in packages_of(axes).items() if as_version(one)},
        conda=conda_of(axes),
    )
