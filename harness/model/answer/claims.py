"""What an answer claims. Each of `_MAKERS` yields claims from stored cells.

A new kind needs its name in `ClaimKind`, a function in `_MAKERS`, and its sentence in
`render/answer.py`. If no stored cell can bear it out yet, add a step to `workflows/triage.py`.
"""

from __future__ import annotations

from collections.abc import Iterator

from packaging.version import Version

from harness.model.answer.definition import Behaviour, Claim, ClaimKind
from harness.model.answer.edges import edges, with_culprits
from harness.model.answer.pairs import outcome_of_pair
from harness.model.answer.results import Results
from harness.model.case.axis import Axis
from harness.model.results.history import ReleaseHistory
from harness.model.results.run import CellResult, Culprit
from harness.record import replace


def _newest_release(results: Results) -> Iterator[Claim]:
    """`fixed_unreleased`, or else `still_fails`."""
    newest, subject = results.newest, results.subject
    if not (newest and subject and newest.fails):
        return
    version = newest.release_of(subject) or ""
    fixes = [
        *_right_pre_releases(results, subject, newest, version),
        *_right_default_branch(results, newest, version),
    ]
    yield from fixes or [results.claim("still_fails", subject.bare_key, None, version, newest)]


def _right_pre_releases(
    results: Results, subject: Axis, newest: CellResult, version: str
) -> Iterator[Claim]:
    ahead: dict[Version, list[CellResult]] = {}
    for cell in results.comparable:
        release = Version(cell.release_of(subject) or version)
        if release.is_prerelease and release > Version(version):
            ahead.setdefault(release, []).append(cell)
    if ahead:
        cell = results.best_of(ahead[max(ahead)])
        if results.behaviour(cell) is Behaviour.RIGHT:
            after = str(max(ahead))
            yield results.claim("fixed_unreleased", subject.bare_key, version, after, newest, cell)


def _right_default_branch(results: Results, newest: CellResult, version: str) -> Iterator[Claim]:
    for bisection in results.record.bisections[::-1]:
        if not bisection.branch:
            continue
        tip = bisection.cells[list(bisection.verdicts)[-1]]
        fixes = [edge for edge in bisection.edges if edge.change == "fixed"]
        if fixes and results.behaviour(tip) is Behaviour.RIGHT:
            kind: ClaimKind = "fixed_unreleased"
            claim = results.claim(kind, bisection.axis, version, bisection.branch, newest, tip)
            yield with_culprits(results, claim, bisection, fixes[-1])
        return  # an older search saw an older state of the branch


def _proposed_fixes(results: Results) -> Iterator[Claim]:
    """`fixed`, for each change after which no failing cell of `repro compare` was left."""
    for proposal in results.record.proposals:
        outcomes = [outcome_of_pair(results.case, *pair) for pair in proposal.pairs]
        if "fixed" not in outcomes or {"still_fails", "changed", "regressed"} & set(outcomes):
            continue
        before, after = proposal.pairs[outcomes.index("fixed")]
        if results.behaviour(after) is Behaviour.RIGHT:
            sides = (proposal.before, proposal.after, before, after)
            claim = results.claim("fixed", proposal.axis, *sides)
            yield replace(claim, commit=proposal.commit, is_proposed=True)


def _factors(results: Results) -> Iterator[Claim]:
    """`depends_on`; or `changed`, where the other value only makes the symptom go."""
    explanation = results.record.explanation
    if not explanation or not explanation.fails_in:
        return
    kinds: dict[Behaviour, ClaimKind] = {
        Behaviour.RIGHT: "depends_on",
        Behaviour.CHANGED: "changed",
    }
    for factor in explanation.factors:
        if factor.cell and (kind := kinds.get(results.behaviour(factor.cell))):
            cells = (explanation.fails_in, factor.cell)
            claim = results.claim(kind, factor.axis, factor.failing, factor.passing, *cells)
            itself = Culprit(factor.axis, factor.failing, factor.passing, factor.builds)
            yield replace(claim, culprits=(itself,), also_moved=factor.together_with)


def _tried_workarounds(results: Results) -> Iterator[Claim]:
    """`workaround`, for each install that was right as it is typed."""
    failing = results.failing
    assert failing
    by_command = {workaround.command: workaround for workaround in results.record.workarounds}
    for command, workaround in by_command.items():
        axis, cell = Axis.parse(workaround.axis), workaround.cell
        history = results.record.history_of(axis.bare_key) or ReleaseHistory()
        after = cell.release_of(axis)
        if results.behaviour(cell) is Behaviour.RIGHT and after not in history.yanked:
            claim = results.claim("workaround", axis.key, failing.release_of(axis), after, cell)
            conditions = {
                key: value
                for key, value in claim.conditions.items()
                if key != "as_of" and not Axis.parse(key).is_installable  # the command says those
            }
            days = {after: cell.as_of} if after and cell.as_of else {}
            yield replace(claim, command=command, conditions=conditions, days=days)


def _own_workarounds(results: Results) -> Iterator[Claim]:
    """`workaround`, for each right cell to which the case's matrix gives that role."""
    for cell in results.record.current_cells:
        changes = results.conditions(cell, None)
        if cell.role == "workaround" and changes and results.behaviour(cell) is Behaviour.RIGHT:
            axis, value = next(iter(changes.items()))
            claim = results.claim("workaround", axis, results.case.base.get(axis), value, cell)
            yield replace(claim, conditions=changes)


_MAKERS = (edges, _newest_release, _proposed_fixes, _factors, _tried_workarounds, _own_workarounds)


def claims_of(results: Results) -> tuple[Claim, ...]:
    """All claims about a case that has a failing cell, in the order in which they are told."""
    distinct: dict[object, Claim] = {}
    for make in _MAKERS:
        for claim in make(results):
            # `explain` may find the change that a bisect has found, from its other side.
            values = frozenset((claim.before, claim.after))
            about = (claim.kind, claim.axis, values, claim.command, *claim.conditions.items())
            distinct.setdefault(about, claim)
    return tuple(distinct.values())
