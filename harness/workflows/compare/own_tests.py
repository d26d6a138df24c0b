"""Running the tests that a change brings, on both of its sides."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from harness.engine.core import FAULTS, Engine
from harness.engine.events import Doing, Note
from harness.errors import BadInput
from harness.intake.names import names
from harness.model.case.axis import package_key
from harness.model.case.definition import Case, Cell
from harness.model.case.package_spec import THIS_REPOSITORY, parse_package_spec
from harness.model.results.review import Ending, OwnTest, outcome_of_test
from harness.model.results.run import MISSING_MODULE
from harness.model.text.display import one_line
from harness.record import Record, replace
from harness.store.repositories import address_of
from harness.system.files import INSIDE_FOLDER
from harness.system.git import current_repository, default_branch, git
from harness.system.trees import walk_files
from harness.workflows.compare.cases import shared_axes
from harness.workflows.compare.changed_tests import Tree, belongs_to_the_tests, changed_tests
from harness.workflows.compare.fairness import Pairing, Placed
from harness.workflows.compare.sides import Sides

_RUNNER = "run_tests.py"
_ORDERS = "orders.json"
_MARK = "[tested] "
_SECONDS = 600
_MOST_ROUNDS = 8
_LISTS_PACKAGES = re.compile(r"pyproject\.toml|setup\.(?:py|cfg)|tox\.ini|.*requirements.*")
_SOURCE_FOLDERS = ("", "src/", "lib/", "python/")  # where projects keep their packages


def case_for_tests(subject: str) -> Case:
    """The case whose cells run a change's tests."""
    return Case(
        "the change's tests",
        "",
        folder=Path.cwd(),
        command=("python", _RUNNER, _ORDERS),
        timeout=_SECONDS,
        base={package_key(subject): "*", package_key("pytest"): "*"},
        subject=subject,
    )


class Suite(Record, frozen=True):
    """A change's tests, with the project that they lie in."""

    tests: list[str]
    tree: Tree
    declared: str  # the text of the files in which the project names packages, before the change


def suite_of(engine: Engine, sides: Sides) -> Suite:
    """Raises BadInput if the change is of a kind that has no tests."""
    before, after = (_files_of(folder) for folder in _trees(engine, sides))
    lists = [data for path, data in before.items() if _LISTS_PACKAGES.fullmatch(path)]
    declared = b"\n".join(lists).decode("utf-8", "replace")
    return Suite(changed_tests(before, after), after, declared)


def _trees(engine: Engine, sides: Sides) -> Iterator[Path]:
    repositories = engine.stage.repositories
    after = parse_package_spec(sides.after.value)
    clone = Path(after.text) if after.kind == "path" and Path(after.text).is_dir() else None
    top = clone and current_repository(clone)

    if after.kind == "git":
        url, commit, folder = address_of(after, Path.cwd()), after.revision, after.subdirectory
    elif clone and top and clone.is_relative_to(top):
        url, folder = top.as_uri(), os.path.relpath(clone, top)

        def add_all(mirror: Path) -> None:
            git("--git-dir", mirror, "--work-tree", top, "add", "--all", cwd=top)

        commit = repositories.commit_on(url, repositories.commit(url, "HEAD"), add_all)
    else:
        forms = "a revision, a patch, a pull request or a folder in a git repository"
        raise BadInput(f"--tests needs a change with a source: {forms}.")

    before = parse_package_spec(sides.before.value)
    if before.kind == "git":
        yield repositories.tree(address_of(before, Path.cwd()), before.revision) / folder
    else:  # a release has no tests to compare with, so those count that the main line lacks
        here = top or current_repository(Path.cwd())
        is_here = here and (top or after.text == THIS_REPOSITORY)
        fork = repositories.fork(url, commit, (here and is_here and default_branch(here)) or "HEAD")
        base = fork if fork and fork != commit else repositories.parents(url, commit)[0]
        yield repositories.tree(url, base) / folder
    yield repositories.tree(url, commit) / folder


def _files_of(folder: Path) -> Tree:
    """Links are left out: a stranger's could lead to any file of this machine."""
    paths = [Path(entry.path) for entry in walk_files(folder) if not entry.is_symlink()]
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


class _Line(Record, frozen=True):
    """One that `inside/run_tests.py` prints: of a test, of a file of tests, or the last."""

    name: str = ""
    ending: Ending = "not run"
    reason: str = ""
    is_open: bool = False  # the test has begun, and this holds unless another line follows
    foreign_file: str | None = None

    @property
    def is_of_a_file(self) -> bool:
        return "::" not in self.name


class _Results(Record, frozen=True):
    """How the tests ended on one side."""

    lines: dict[str, _Line] = {}
    why_not_run: str = "pytest did not find it"

    def of(self, name: str) -> _Line:
        """A test in a file that could not be imported ends as the file did."""
        own = self.lines.get(name) or self.lines.get(name.partition("::")[0])
        return own or _Line(name, reason=self.why_not_run)


def compare_tests(pairing: Pairing, suite: Suite, cell: Cell) -> list[OwnTest]:
    """Runs them in one cell of `case_for_tests`, with any further package that they import."""
    for _ in range(_MOST_ROUNDS):
        pair = pairing.pair(cell)
        after = _results(pairing.engine, suite, pair.after)
        package = _missing_package(after, suite)
        if package is None or package_key(package) in cell.axes:
            break
        pairing.engine.tell(Note(f"the tests need {package}"))
        cell = cell.with_axis(package_key(package), "*")
    before = _results(pairing.engine, suite, pair.before)

    axes = shared_axes(pair, pairing.subject)
    tests = [_test(name, axes, before, after) for name in _names(suite, before, after)]
    return list(_without_idle_parameters(tests))


def _names(suite: Suite, before: _Results, after: _Results) -> list[str]:
    """Each test that ran, with its parameters, and each that should have."""
    found = [name for name in after.lines | before.lines if "::" in name]
    covered = {name.partition(mark)[0] for name in found for mark in ("[", "::")}
    return [*found, *(name for name in suite.tests if name not in covered)]


def _test(name: str, axes: dict[str, str], before: _Results, after: _Results) -> OwnTest:
    old, new = before.of(name), after.of(name)
    if old == new and old.is_of_a_file and old.ending == "failed":  # the change has no part in that
        old = new = replace(old, ending="not run")
    return OwnTest(
        name=name,
        axes=axes,
        before=old.ending,
        after=new.ending,
        shows=(one_line(old.reason), one_line(new.reason)),
        outcome=outcome_of_test(old.ending, new.ending),
    )


def _without_idle_parameters(tests: Sequence[OwnTest]) -> Iterator[OwnTest]:
    """A change that adds one parameter to a test is not to be judged by its hundred older ones."""
    by_function: dict[str, list[OwnTest]] = {}
    for test in tests:
        by_function.setdefault(test.name.partition("[")[0], []).append(test)
    for function, own in by_function.items():
        telling = [test for test in own if "failed" in (test.before, test.after)]
        best = next((test for test in own if test.outcome == "unchanged"), own[0])
        yield from telling or [replace(best, name=function)]


def _missing_package(results: _Results, suite: Suite) -> str | None:
    """Only one that the project named before the change: any other may be a stranger's."""
    reasons = [results.why_not_run, *(line.reason for line in results.lines.values())]
    for missing in MISSING_MODULE.finditer("\n".join(reasons)):
        package = names().on_pypi(missing["module"])
        pattern = package.replace("-", "[-_]")
        if re.search(rf"(?<![\w-]){pattern}(?![\w-])", suite.declared, re.IGNORECASE):
            return package
    return None


def _results(engine: Engine, suite: Suite, side: Placed) -> _Results:
    """After a crash, pytest is started again for the tests that are left."""
    lines: dict[str, _Line] = {}
    try:
        for _ in range(_MOST_ROUNDS):
            log = _log_of(engine, suite, side, done=list(lines))
            said = list(_lines_in(log))
            if foreign := next(filter(None, (line.foreign_file for line in said)), None):
                name = foreign.replace("\\", "/").rpartition("/tree/")[2]
                return _Results(why_not_run=f"it imported {name}, and not the installed copy")
            lines |= {line.name: line for line in said if line.name}
            if not said or not said[-1].is_open:
                break
    except FAULTS as fault:
        return _Results(why_not_run=str(fault))
    finally:
        engine.tell(Doing(side.cell, ""))
    if lines:
        return _Results(lines)
    printed = [line for line in log.splitlines() if line.strip() and not line.startswith(_MARK)]
    return _Results(why_not_run="".join(printed[-1:]).removeprefix("E "))


def _log_of(engine: Engine, suite: Suite, side: Placed, done: Sequence[str]) -> str:
    cell = side.cell
    resolution = side.resolution or engine.resolve(cell)
    with engine.install(cell, resolution.lock) as installation:
        owned = installation.env.modules.items()
        modules = {
            name.partition(".")[0] for name, file in owned if file.package == cell.case.subject
        }
        case = replace(cell.case, contents=_laid_out(suite, modules - {"tests", "test"}, done))
        finished = engine.run_in(
            installation, replace(cell, case=case), resolution, None, is_probe=True
        )
    return b"".join(finished.logs).decode("utf-8", "replace")


def _laid_out(suite: Suite, modules: set[str], done: Sequence[str]) -> dict[str, bytes]:
    """The project without the package's code, so that only the installed copy can be imported."""
    folders = [f"{parent}{module}" for parent in _SOURCE_FOLDERS for module in sorted(modules)]
    packages = [one for one in folders if any(test.startswith(f"{one}/") for test in suite.tests)]

    def is_kept(path: str) -> bool:
        owner = next((one for one in folders if path.startswith((f"{one}/", f"{one}.py"))), None)
        return owner is None or (owner in packages and belongs_to_the_tests(path))

    kept = list(filter(is_kept, suite.tree))
    orders = {
        "tests": suite.tests,
        "done": done,
        "modules": sorted(modules),
        "packages": packages,  # those that have tests inside them
        "test_files": [path for path in kept if belongs_to_the_tests(path)],
        "mark": _MARK,
    }
    return {f"tree/{path}": suite.tree[path] for path in kept} | {
        _RUNNER: (INSIDE_FOLDER / _RUNNER).read_bytes(),
        _ORDERS: json.dumps(orders).encode(),
    }


def _lines_in(log: str) -> Iterator[_Line]:
    for line in log.splitlines():
        if line.startswith(_MARK):
            with suppress(msgspec.DecodeError):  # a test can print the mark too
                yield msgspec.json.decode(line.removeprefix(_MARK), type=_Line)
