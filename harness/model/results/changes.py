"""What changed between two runs."""

from __future__ import annotations

from harness.model.case.axis import Axis
from harness.model.results.run import CellResult, Change, Culprit, PackageChange, Run

_NOT_RUNNING = ("error", "unbuildable")


def diff(old: Run, new: Run) -> list[Change]:
    """The cells whose verdict differs between two runs.

    What a nightly run has confirmed and blamed is kept, if it compared the same two runs.
    """
    old_cells = {cell.id: cell for cell in old.cells}
    blamed = {change.id: change for change in new.changes if change.since == old.id}
    changes = []
    for cell in new.cells:
        before = old_cells.get(cell.id)
        if before is None:
            continue
        change = change_of(old, before, new, cell)
        if change:
            changes.append(blamed.get(change.id, change))
    return changes


def change_of(old_run: Run, before: CellResult, new_run: Run, after: CellResult) -> Change | None:
    """How one cell changed. None if it did not, or if either result says nothing of the cell."""
    if before.verdict == after.verdict:
        return None
    if not before.says_something or not after.says_something:
        return None
    return Change(
        case=after.case,
        axes=after.axes,
        before=before.verdict,
        after=after.verdict,
        change=_name_change(before.verdict, after.verdict),
        packages=packages_between(before, after),
        other=_other_differences(old_run, before, new_run, after),
        since=old_run.id,
    )


def packages_between(before: CellResult, after: CellResult) -> tuple[PackageChange, ...]:
    """The packages that were added, removed or changed, by name."""
    if not before.lock or not after.lock:
        return ()
    old = _packages(before)
    new = _packages(after)
    changes = []
    for name in sorted(old | new):
        if old.get(name) != new.get(name):
            changes.append(PackageChange(name, before=old.get(name), after=new.get(name)))
    return tuple(changes)


def _packages(result: CellResult) -> dict[str, str]:
    return {Axis.parse(key).label: value for key, value in result.by_axis.items()} | result.sources


def _name_change(before: str, after: str) -> str:
    """The words for a change of verdict. Only one between `pass` and `fail` speaks of the bug."""
    if after == "flaky":
        return "turned flaky"
    if after in _NOT_RUNNING:
        return "stopped working"
    if before in _NOT_RUNNING:
        return "runs again"
    if before == "flaky":
        return "no longer flaky"
    if after == "pass":
        return "fixed"
    return "broke"


def _other_differences(
    old_run: Run, before: CellResult, new_run: Run, after: CellResult
) -> tuple[Culprit, ...]:
    """Everything but packages that differs between two results of a cell."""
    compared = []
    if before.python and after.python:
        compared.append(Culprit("python", before.python, after.python))
    if before.commit and after.commit:
        compared.append(Culprit("checkout", before.commit, after.commit))
    compared.append(Culprit("runner", before.runner, after.runner))
    compared.append(Culprit("machine", old_run.machine, new_run.machine))

    old_files = _file_hashes(old_run, after.case)
    new_files = _file_hashes(new_run, after.case)
    for name in sorted(old_files | new_files):
        compared.append(Culprit(f"files.{name}", old_files.get(name), new_files.get(name)))
    return tuple(item for item in compared if item.before != item.after)


def _file_hashes(run: Run, case: str) -> dict[str, str]:
    if case not in run.cases:
        return {}
    return run.cases[case].files
