"""What changed between two runs."""

from __future__ import annotations

from harness.model.result import CellResult, Change, Culprit, PackageChange, Run


def packages_between(before: CellResult, after: CellResult) -> tuple[PackageChange, ...]:
    if not (before.lock and after.lock):
        return ()
    old, new = before.installed | before.sources, after.installed | after.sources
    return tuple(
        PackageChange(name, old.get(name), new.get(name))
        for name in sorted(old | new)
        if old.get(name) != new.get(name)
    )


def _word(before: str, after: str) -> str:
    """Only a move between `pass` and `fail` speaks of the bug."""
    if after == "flaky":
        return "turned flaky"
    if after in ("error", "unbuildable"):
        return "stopped working"
    if before in ("error", "unbuildable"):
        return "runs again"
    if before == "flaky":
        return "no longer flaky"
    return "fixed" if after == "pass" else "broke"


def change_of(old_run: Run, before: CellResult, new_run: Run, after: CellResult) -> Change | None:
    if before.verdict == after.verdict or not (before.says_something and after.says_something):
        return None
    old, new = (
        run.cases[after.case].files if after.case in run.cases else {} for run in (old_run, new_run)
    )
    pairs: list[tuple[str, str | None, str | None]] = []
    pairs += [("python", before.python, after.python)] if before.python and after.python else []
    pairs += [("checkout", before.commit, after.commit)] if before.commit and after.commit else []
    pairs += [
        ("runner", before.runner, after.runner),
        ("machine", old_run.machine, new_run.machine),
    ]
    pairs += [(f"files.{name}", old.get(name), new.get(name)) for name in sorted(old | new)]
    other = tuple(Culprit(*pair) for pair in pairs if pair[1] != pair[2])
    word = _word(before.verdict, after.verdict)
    return Change(
        after.case,
        after.axes,
        before.verdict,
        after.verdict,
        word,
        packages_between(before, after),
        other,
        old_run.id,
    )


def diff(old: Run, new: Run) -> list[Change]:
    """What a night has confirmed and blamed is kept, if it compared the same two runs."""
    earlier = {cell.id: cell for cell in old.cells}
    blamed = {change.id: change for change in new.changes if change.since == old.id}
    found = (
        change_of(old, earlier[cell.id], new, cell) for cell in new.cells if cell.id in earlier
    )
    return [blamed.get(change.id, change) for change in found if change]
