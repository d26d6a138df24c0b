"""A case, its matrix, and the cells that they stand for."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from msgspec import field

from harness.model.case.axis import Axes, Axis, conda_key, package_key, package_names
from harness.model.case.hosts import Host
from harness.model.case.requirements import Requirements
from harness.model.case.selector import Selector
from harness.model.case.symptom import Slower, Symptom
from harness.model.results.downloads import Recorded
from harness.model.results.lock import DIGEST_LENGTH, digest
from harness.model.results.run import Attempt, CaseSummary, CellResult, Layout, Role, Verdict
from harness.model.text.redaction import redact
from harness.record import Record, replace

CASE_FILE = "case.yaml"
DEFAULT_SCRIPT = "repro.py"

# Settings that change what is run, but not what is installed.
_RUN_TIME_SETTINGS = ("script", "checkout")


class Block(Record, frozen=True):
    """Lists of values to cross and lay over a case's base. None unsets an axis."""

    axes: Mapping[str, tuple[str | None, ...]] = {}
    name: str = ""
    role: Role | None = None


class Matrix(Record, frozen=True):
    """The cells to run: those of every block, less the ones that `exclude` selects."""

    blocks: tuple[Block, ...] = (Block(),)
    exclude: tuple[Selector, ...] = ()


class Expectation(Record, frozen=True):
    """The verdict that is no surprise for some cells."""

    where: Selector
    verdict: Verdict


class Download(Record, frozen=True):
    """An entry of a case's `files`."""

    path: str  # one that starts with `~/` lies in the attempt's home
    url: str
    sha256: str


class Case(Record, frozen=True, dict=True):
    """One bug: its script, the reporter's environment, and how the bug shows.

    docs/cases.md describes the fields that are keys of a case file.
    """

    name: str
    title: str
    folder: Path = Path()
    # Every file of the folder as it was when read, so that an edit cannot split a run.
    contents: Mapping[str, bytes] = {}
    executables: frozenset[str] = frozenset()  # the names in `contents` that may be executed
    source: str | None = None  # the address of the report
    script: str = DEFAULT_SCRIPT
    command: tuple[str, ...] = ()
    timeout: float = 300  # seconds for one attempt
    repeat: int = 1
    symptoms: tuple[Symptom, ...] = ()
    base: Axes = {}
    matrix: Matrix = Matrix()
    expect: tuple[Expectation, ...] = ()
    subject: str | None = None  # the package under test
    constraints: Mapping[str, str] = {}
    indexes: tuple[str, ...] = ()
    build: tuple[str, ...] = ()
    system_packages: tuple[str, ...] = ()
    files: tuple[Download, ...] = ()
    network: bool = False
    memory: int | None = None  # a cap, in bytes
    trusted: bool = True
    notes: str = ""
    tags: tuple[str, ...] = ()
    nightly: bool = True
    draft: bool = False
    differs_from_report: tuple[str, ...] = ()
    healthy: tuple[Symptom, ...] = ()
    layout: Layout = field(default_factory=Layout)
    keeps_stdout: bool = False  # whether attempts record what they print, whatever the symptom
    channels: tuple[str, ...] = ()
    # The files that its `requirements` axis names, by value. They are read once, like `contents`.
    requirements: Mapping[str, Requirements] = {}
    # Of a run's copy: the hashes of the private files, such as `.env`, that it was stored without.
    withheld: Mapping[str, str] = {}
    disk: int | None = None  # a cap, in bytes, on what an attempt writes
    also_named: tuple[str, ...] = ()  # the packages on a bare script's command line
    compares_outputs: bool = False  # whether attempts also keep their files and figures
    downloads: tuple[Host, ...] = ()
    recorded: tuple[Recorded, ...] = ()  # in a replay, the downloads that the stored run had

    def __repr__(self) -> str:
        return f"Case({self.name!r})"  # its files may be megabytes

    @cached_property
    def bug_id(self) -> str:
        """A hash of what is run and what counts as the bug. Notes and cells are no part of it."""
        files = {name: one for name, one in self.summary.files.items() if name != CASE_FILE}
        return digest(files, self.script, self.command, list(map(str, self.signs)))

    @cached_property
    def digest(self) -> str:
        """A hash of the case's files, and of the symptom, which a search may have learnt."""
        symptoms = [symptom.hashed for symptom in self.symptoms]
        parts = [self.summary.files, sorted(self.executables), symptoms, self.timeout]
        later_fields = (self.healthy, self.layout, self.keeps_stdout)
        if later_fields != ((), Layout(), False):  # so that a case of format 1 keeps its digest
            parts += later_fields
        return digest(*parts, *["outputs"] * self.compares_outputs)

    @property
    def signs(self) -> tuple[Symptom, ...]:
        """All that an attempt is watched for."""
        return self.symptoms + self.healthy

    @property
    def tests_install(self) -> bool:
        """Whether the bug can be that the packages do not install."""
        return any(symptom.install for symptom in self.symptoms)

    @property
    def slower(self) -> Slower | None:
        """Its symptom of a slowdown. A case has at most one."""
        return next((symptom.slower for symptom in self.symptoms if symptom.slower), None)

    @property
    def reads_stdout(self) -> bool:
        """Whether an attempt's stdout must be told apart from its stderr."""
        return self.keeps_stdout or any(sign.prints or sign.slower for sign in self.signs)

    @cached_property
    def summary(self) -> CaseSummary:
        hashes = dict(self.withheld)
        for name, data in self.contents.items():
            hashes[name] = hashlib.sha256(data).hexdigest()[:DIGEST_LENGTH]
        return CaseSummary(
            title=self.title,
            source=self.source,
            differs_from_report=self.differs_from_report,
            files=hashes,
            layout=self.layout,
        )

    @property
    def packages(self) -> set[str]:
        """Every package that the case names."""
        names = set(package_names(self.base))
        for block in self.matrix.blocks:
            names.update(package_names(block.axes))
        names.update(self.constraints, self.also_named)
        for listed in self.requirements.values():
            names.update(package_names(entry.axis.key for entry in listed.entries))
        if self.subject:
            names.add(self.subject)
        return names

    @property
    def all_channels(self) -> list[str]:
        """Its own channels, and those of its `environment.yml` files."""
        listed = [name for file in self.requirements.values() for name in file.channels]
        return [*self.channels, *listed]

    @property
    def all_indexes(self) -> tuple[str, ...]:
        """Its own indexes, and those of its requirements files."""
        listed = [url for file in self.requirements.values() for url in file.indexes]
        return tuple(dict.fromkeys([*self.indexes, *listed]))

    @property
    def subject_key(self) -> str | None:
        """The subject's axis: conda's if the base takes it from there."""
        if self.subject is None:
            return None
        keys = list(self.base)
        if listed := self.requirements.get(self.base.get("requirements", "")):
            keys += [entry.axis.key for entry in listed.entries]
        if conda_key(self.subject) in keys and self.subject not in package_names(keys):
            return conda_key(self.subject)
        return package_key(self.subject)

    @property
    def command_paths(self) -> list[str]:
        """The command's words as file names: pytest's `test_x.py::test_y` is `test_x.py`."""
        return [word.partition("::")[0] for word in self.command]

    def shown_in(self, failure: Attempt) -> list[Symptom]:
        """The symptoms that a failed attempt may have shown. Its output is no longer at hand."""
        patterns = [
            text for one in self.symptoms for text in (one.output, one.stdout_pattern) if text
        ]
        return [symptom for symptom in self.symptoms if symptom.matches(failure, seen=patterns)]

    def expected(self, result: CellResult) -> Verdict | None:
        """The verdict of the last rule that matches."""
        typed = {"script": self.script, **result.axes}
        for rule in reversed(self.expect):
            if rule.where.matches(typed, self.subject_key, result.resolved):
                return rule.verdict
        return None


class Cell(Record, frozen=True, dict=True):
    """One case with one value per axis."""

    case: Case
    axes: dict[str, str]
    block: str = ""  # the name of the block that it came from
    role: Role | None = None
    python_may_rise: bool = False  # whether a `latest` package may move it to a newer Python
    python_is_default: bool = False  # whether nobody named its Python, so that its day may choose
    constraints: Mapping[str, str] = {}  # its requirements file's

    @cached_property
    def id(self) -> str:
        return digest(self.case.name, self.shown)

    @property
    def shown(self) -> dict[str, str]:
        """The axes as they are stored and shown: an address loses its credentials."""
        shown = dict(self.axes)
        for key, value in self.axes.items():
            if "://" in value:
                shown[key] = redact(value)
        return shown

    def with_axis(self, key: str, value: str | None) -> Cell:
        """The same cell but for one axis, which None unsets. A Python that is set so is held."""
        axes = dict(self.axes)
        if value is None:
            del axes[key]
        else:
            axes[key] = value
        if key == "python":
            return replace(self, axes=axes, python_may_rise=False, python_is_default=False)
        return replace(self, axes=axes)

    @property
    def script(self) -> str:
        return self.axes.get("script", self.case.script)

    @property
    def only_installs(self) -> bool:
        """Whether its case is about the install, and gives it nothing to run."""
        case = self.case
        has_script = case.command or self.script in case.contents or "checkout" in self.axes
        return case.tests_install and not has_script

    @property
    def environment(self) -> str:
        """A hash of the axes that decide what is installed. Equal ones share an environment."""
        deciding = {}
        for key, value in self.axes.items():
            if key not in _RUN_TIME_SETTINGS and not Axis.parse(key).is_variable:
                deciding[key] = value
        return digest(deciding)
