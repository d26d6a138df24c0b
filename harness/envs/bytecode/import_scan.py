"""Which modules some source will import, read from its text and theirs. Nothing is run.

It only decides what is compiled before a case's first attempt, so a miss or an extra costs time
and nothing else. That is why it uses patterns: parsing a framework would cost more than it saves.
"""

from __future__ import annotations

import re
import threading
from collections.abc import Callable, Iterable, Iterator

from harness.model.case.definition import Case
from harness.record import Record

_LONGEST_NAME = 300

# import a.b as c, d
# from ..e import (f, g)
_IMPORT = re.compile(
    r"""
    \n (?P<indent> [ ]{4} | \t )?
    (?:
        import[ ] (?P<modules> [\w., ]+ )
      | from[ ] (?P<dots> \.* ) (?P<origin> [\w.]* )
        [ ]import[ ] (?P<members> \( [^)]{0,9000} | [\w, ]* )
    )
    """,
    re.VERBOSE,
)
# The last line that is not indented, which opens the block that an indented import is in.
_LAST_OPENING = re.compile(r".*\n(?P<line>[^\s#)].{0,80})", re.DOTALL)
# `try:` and `if ready:`, but not `if TYPE_CHECKING:` or `def f():`
_USUALLY_ENTERED = re.compile(
    r"""
    (?: try | else | with | if ) \b
    (?! [^\n]* (?: TYPE_CHECKING | __main__ | False | sys\. | os\. ) )
    """,
    re.VERBOSE,
)
_COMMENT_OR_BRACKET = re.compile(r"#.*|\(")


class ModuleSource(Record, frozen=True):
    """A module's text, as a scan reads it."""

    text: str
    is_package: bool


def _names(listing: str) -> Iterator[str]:
    """`(a as b, c` lists a and c."""
    for part in _COMMENT_OR_BRACKET.sub("", listing).split(","):
        yield from part.split()[:1]


def _imported_by(statement: re.Match[str], package: str) -> Iterator[str]:
    if statement["modules"]:
        yield from _names(statement["modules"])
        return
    origin = statement["origin"]
    if statement["dots"]:
        levels_up = len(statement["dots"]) - 1
        base = package.rsplit(".", levels_up)[0]
        origin = f"{base}.{origin}".strip(".")
    yield origin
    for name in _names(statement["members"]):
        yield f"{origin}.{name}"


def imports_in(source: str, package: str = "") -> Iterator[str]:
    """The names that a module imports as it loads. Some are attributes, not modules."""
    source = "\n" + source
    scanned = 0
    block_is_entered = False
    for statement in _IMPORT.finditer(source):
        if not statement["indent"]:
            block_is_entered = False
        elif opening := _LAST_OPENING.match(source, scanned, statement.start()):
            block_is_entered = bool(_USUALLY_ENTERED.match(opening["line"]))
        scanned = statement.end()
        if block_is_entered or not statement["indent"]:
            yield from _imported_by(statement, package)


def scan_imports(scripts: Iterable[str], read: Callable[[str], ModuleSource | None]) -> set[str]:
    """Follows the imports of some scripts through every module that `read` gives."""
    pending: list[str] = []
    for script in scripts:
        pending += imports_in(script)
    asked: set[str] = set()
    found: set[str] = set()
    while pending:
        name = pending.pop()
        if not name or len(name) >= _LONGEST_NAME or name in asked:
            continue
        asked.add(name)
        parent = name.rpartition(".")[0]
        pending.append(parent)
        if module := read(name):
            found.add(name)
            package = name if module.is_package else parent
            pending += imports_in(module.text, package)
    return found


def _scripts(case: Case) -> Iterator[str]:
    """The text of the case's script and of the files that it starts. Others may never run."""
    started: set[str | None] = {*case.command_paths, case.base.get("script", case.script)}
    for block in case.matrix.blocks:
        started.update(block.axes.get("script", ()))
    for name, data in case.contents.items():
        if name in started and name.endswith(".py"):
            yield data.decode("latin-1")  # never fails, and a module's name is ASCII


class ExpectedImports:
    """The modules that each case is expected to import."""

    def __init__(self) -> None:
        self._by_case: dict[str, frozenset[str]] = {}
        self._guard = threading.Lock()

    def of(self, case: Case) -> frozenset[str]:
        with self._guard:
            return self._by_case.get(case.name, frozenset())

    def add(self, case: Case, modules: frozenset[str]) -> None:
        """Notes what an attempt imported, in whichever environment."""
        with self._guard:
            self._by_case[case.name] = modules.union(self._by_case.get(case.name, ()))

    def guess(self, case: Case, scan: Callable[[Iterator[str]], set[str]]) -> None:
        """Guesses a case's imports from its scripts' text, before its first attempt."""
        with self._guard:
            if not self._by_case.get(case.name):
                self._by_case[case.name] = frozenset(scan(_scripts(case)))
