"""The claims `broke`, `fixed` and `changed`: where along an axis a case's behaviour changes.

Along a package's releases they follow from all stored cells, so that no search can contradict a
run. A bisect then only adds its culprits.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import zip_longest

from packaging.version import Version

from harness.model.answer.definition import Behaviour, Claim, ClaimKind
from harness.model.answer.results import Results
from harness.model.case.axis import Axis, package_key
from harness.model.case.pythons import minor_of
from harness.model.results.changes import packages_between
from harness.model.results.history import ReleaseHistory
from harness.model.results.run import STDOUT, CellResult, Culprit
from harness.model.results.searches import Bisection, Edge
from harness.record import replace

_KINDS: dict[tuple[Behaviour, Behaviour], ClaimKind] = {
    (Behaviour.RIGHT, Behaviour.FAILS): "broke",
    (Behaviour.FAILS, Behaviour.RIGHT): "fixed",
    (Behaviour.CHANGED, Behaviour.FAILS): "changed",
    (Behaviour.FAILS, Behaviour.CHANGED): "changed",
}


def edges(results: Results) -> Iterator[Claim]:
    """The claims of each axis in chronological order, those without conditions first."""
    bisections = results.record.bisections
    packages = [results.subject.bare_key] if results.subject else []
    packages += [bisection.axis for bisection in bisections if bisection.history]
    claims: list[Claim] = []
    for key in dict.fromkeys(packages):
        for cells in _by_conditions(results, Axis.parse(key)):
            claims += _Releases(results, Axis.parse(key), cells).claims()
    for bisection in reversed(bisections):  # of two that find one change, the later speaks
        if not bisection.history and not bisection.branch:
            claims += _of_other_values(results, bisection)
    yield from sorted(claims, key=lambda claim: bool(claim.conditions))


def _by_conditions(results: Results, package: Axis) -> Iterable[list[CellResult]]:
    """The cells that have a release of the package, in groups that differ in nothing else."""
    groups: dict[object, list[CellResult]] = {}
    for cell in results.own_script:
        if cell.release_of(package):
            conditions = results.conditions(cell, package.key)
            groups.setdefault(frozenset(conditions.items()), []).append(cell)
    return groups.values()


class _Releases:
    """A package's releases under one set of conditions, with the cell that speaks for each."""

    def __init__(self, results: Results, package: Axis, cells: list[CellResult]) -> None:
        self._results = results
        self._package = package
        by_release: dict[str, list[CellResult]] = {}
        for cell in cells:
            by_release.setdefault(cell.release_of(package) or "", []).append(cell)
        self._cells = {release: results.best_of(some) for release, some in by_release.items()}
        self._behaviours = {release: results.behaviour(one) for release, one in self._cells.items()}

        known = results.record.history_of(package.bare_key) or ReleaseHistory()
        self._known = known
        self._history = known.only({*known.finals, *self._cells})
        self._bisections = [
            bisection
            for bisection in results.record.bisections
            if bisection.axis == package.bare_key
            and any(cell in cells for cell in bisection.cells.values())
        ]

    def claims(self) -> list[Claim]:
        found = []
        for release in sorted(self._cells, key=self._time_of):
            # A release that does something else hides neither the last right nor the last failing.
            nearest = self._ancestor(release, Behaviour.FAILS, Behaviour.RIGHT, Behaviour.CHANGED)
            decisive = self._ancestor(release, Behaviour.FAILS, Behaviour.RIGHT)
            for before in dict.fromkeys(filter(None, (decisive, nearest))):
                kind = _KINDS.get((self._behaviours[before], self._behaviours[release]))
                is_far = kind == "changed" and before != nearest
                if kind and not is_far and not self._is_unreleased_fix(before, release):
                    found.append(self._claim(kind, before, release))
        return found

    def _time_of(self, release: str) -> tuple[str, Version]:
        days = self._history.days
        are_all_dated = all(days[one] for one in self._cells)
        return days[release] if are_all_dated else "", Version(release)

    def _ancestor(self, release: str, *wanted: Behaviour) -> str | None:
        ancestors = self._history.ancestors(release)
        return next((one for one in ancestors if self._behaviours.get(one) in wanted), None)

    def _is_unreleased_fix(self, before: str, after: str) -> bool:
        """That has a claim of its own."""
        is_last = after not in self._history.predecessors.values()
        is_early = Version(after).is_prerelease and not Version(before).is_prerelease
        return is_last and is_early and self._behaviours[after] is Behaviour.RIGHT

    def _claim(self, kind: ClaimKind, before: str, after: str) -> Claim:
        old, new = self._cells[before], self._cells[after]
        history = self._history
        line = history.line_to(after)
        between = tuple(line[line.index(before) + 1 : -1])
        claim = replace(
            self._results.claim(kind, self._package.bare_key, before, after, old, new),
            between=between,
            is_exact=not between and after in self._known.days,
            also_moved=_other_moves(self._package, old, new),
            days={one: history.days[one] for one in (before, after) if history.days[one]},
            yanked=tuple(one for one in (before, after) if one in history.yanked),
            lacking=self._lacking(after) if kind == "fixed" else (),
        )
        for bisection in self._bisections:
            for edge in bisection.edges:
                is_same_change = (edge.change == "fixed") == old.fails
                if (edge.before, edge.after) == (before, after) and is_same_change:
                    is_exact = not between and not edge.untested
                    claim = with_culprits(self._results, claim, bisection, edge)
                    days = {one: edge.days[one] for one in (before, after) if one in edge.days}
                    claim = replace(claim, is_exact=is_exact, days=days)
        return claim

    def _lacking(self, fix: str) -> tuple[str, ...]:
        """The failing ends of the maintained series that a fix is not in."""
        history = self._history
        available = history.only([one for one in history.finals if one not in history.yanked])
        failing = [
            tip for tip in available.tips[1:] if self._behaviours.get(tip) is Behaviour.FAILS
        ]
        return tuple(tip for tip in failing if fix not in history.ancestors(tip))


def _other_moves(package: Axis, old: CellResult, new: CellResult) -> tuple[Culprit, ...]:
    """What else the script met in another version."""
    moves = []
    if old.python and new.python and minor_of(old.python) != minor_of(new.python):
        moves.append(Culprit("python", minor_of(old.python), minor_of(new.python)))
    for change in packages_between(old, new):
        if change.name != package.label and change.name in (*old.imported, *new.imported):
            axis = Axis.parse(change.name)
            key = axis.key if axis.is_conda else package_key(change.name)
            moves.append(Culprit(key, change.before, change.after))
    return tuple(moves)


def _of_other_values(results: Results, bisection: Bisection) -> Iterator[Claim]:
    """Along days, Pythons or commits, where only the bisect knows the order."""
    for edge in bisection.edges:
        old, new = bisection.cells[edge.before], bisection.cells[edge.after]
        if kind := _KINDS.get((results.behaviour(old), results.behaviour(new))):
            claim = replace(
                results.claim(kind, bisection.axis, edge.before, edge.after, old, new),
                between=edge.untested,
                is_exact=not edge.untested,
                days={one: edge.days[one] for one in (edge.before, edge.after) if one in edge.days},
            )
            yield with_culprits(results, claim, bisection, edge)


def output_changes(results: Results) -> Iterator[Claim]:
    """`changed`, for each edge of the latest `bisect --on-output` along each axis."""
    for bisection in {one.axis: one for one in results.record.output_bisections}.values():
        for edge in bisection.edges:
            if not (edge.outputs and edge.differences):
                continue
            cells = bisection.cells[edge.before], bisection.cells[edge.after]
            is_printed = any(one.name == STDOUT for one in edge.differences)
            yield replace(
                results.claim("changed", bisection.axis, edge.before, edge.after, *cells),
                outputs=_first_unlike_lines(*edge.outputs) if is_printed else (),
                differences=edge.differences,
                between=edge.untested,
                is_exact=not edge.untested,
                days={one: edge.days[one] for one in (edge.before, edge.after) if one in edge.days},
                culprits=edge.culprits,
                commit=next((one.commit.sha for one in edge.culprits if one.commit), None),
            )


def _first_unlike_lines(old: str, new: str) -> tuple[str, ...]:
    pairs = zip_longest(old.split("\n"), new.split("\n"), fillvalue="(no more)")
    return next((pair for pair in pairs if pair[0] != pair[1]), ())


def with_culprits(results: Results, claim: Claim, bisection: Bisection, edge: Edge) -> Claim:
    """A commit is named only if the commits around it behave as the edge's own two sides do."""
    if not edge.culprits:
        return claim
    cited = [bisection.cells[commit] for commit in edge.commits]
    sides = [bisection.cells[edge.before], bisection.cells[edge.after]]
    culprits = edge.culprits
    if cited and list(map(results.behaviour, cited)) != list(map(results.behaviour, sides)):
        culprits, cited = tuple(replace(one, commit=None) for one in culprits), []
    return replace(
        claim,
        culprits=culprits,
        also_moved=(),
        commit=next((one.commit.sha for one in culprits if one.commit), None),
        cells=(*claim.cells, *(cell.id for cell in cited)),
    )
