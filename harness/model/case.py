"""A case, its matrix, and the cells that they stand for."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from harness.model.axes import ENV, PACKAGES, Axes, package_names
from harness.model.lock import digest
from harness.model.redaction import redact
from harness.model.result import CaseSummary, CellResult, Role, Verdict
from harness.model.selector import Selector
from harness.model.symptom import Symptom

DEFAULT_SCRIPT = "repro.py"


@dataclass(frozen=True)
class Block:
    """Lists of values to cross and lay over a case's base. None unsets an axis."""

    axes: Mapping[str, tuple[str | None, ...]] = field(default_factory=dict)
    name: str = ""
    role: Role | None = None


@dataclass(frozen=True)
class Matrix:
    blocks: tuple[Block, ...] = (Block(),)
    exclude: tuple[Selector, ...] = ()


@dataclass(frozen=True)
class Expectation:
    where: Selector
    verdict: Verdict


@dataclass(frozen=True)
class Download:
    """An entry of `files`. A `path` that starts with `~/` lies in the attempt's home."""

    path: str
    url: str
    sha256: str


@dataclass(frozen=True)
class Case:
    """`contents` holds every file of the case's folder as it was when read, so that an edit cannot split a run."""

    name: str
    title: str
    folder: Path = Path()
    contents: Mapping[str, bytes] = field(default_factory=dict, repr=False)
    executables: frozenset[str] = frozenset()
    source: str | None = None
    script: str = DEFAULT_SCRIPT
    command: tuple[str, ...] = ()
    timeout: float = 300
    repeat: int = 1
    symptoms: tuple[Symptom, ...] = ()
    base: Axes = field(default_factory=dict)
    matrix: Matrix = Matrix()
    expect: tuple[Expectation, ...] = ()
    subject: str | None = None
    constraints: Mapping[str, str] = field(default_factory=dict)
    indexes: tuple[str, ...] = ()
    build: tuple[str, ...] = ()
    system_packages: tuple[str, ...] = ()
    files: tuple[Download, ...] = ()
    network: bool = False
    memory: int | None = None
    trusted: bool = True
    notes: str = ""
    tags: tuple[str, ...] = ()
    nightly: bool = True
    draft: bool = False
    differs_from_report: tuple[str, ...] = ()

    @cached_property
    def digest(self) -> str:
        """Covers the case's files, and the symptom, which a search may have learnt."""
        return digest(self.summary.files, sorted(self.executables), self.symptoms, self.timeout)

    @cached_property
    def summary(self) -> CaseSummary:
        files = {
            name: hashlib.sha256(data).hexdigest()[:20] for name, data in self.contents.items()
        }
        return CaseSummary(self.title, self.source, self.differs_from_report, files)

    @property
    def packages(self) -> set[str]:
        """Every package that the case names."""
        axes = [*self.base, *(axis for block in self.matrix.blocks for axis in block.axes)]
        named = {*package_names(axes), *self.constraints}
        return named | ({self.subject} if self.subject else set())

    @property
    def command_paths(self) -> list[str]:
        """The command's words as they would name files: pytest's `test_x.py::test_y` is `test_x.py`."""
        return [word.partition("::")[0] for word in self.command]

    def expected(self, result: CellResult) -> Verdict | None:
        """The verdict of the last rule that matches."""
        resolved = {PACKAGES + name: version for name, version in result.installed.items()}
        resolved |= {
            axis: value
            for axis, value in (("python", result.python), ("as_of", result.as_of))
            if value
        }
        typed = {"script": self.script, **result.axes}
        for rule in reversed(self.expect):
            if rule.where.matches(typed, self.subject, resolved):
                return rule.verdict
        return None


@dataclass(frozen=True)
class Cell:
    """One case with one value per axis. With `python_may_rise`, a `latest` package may move its Python up."""

    case: Case = field(repr=False)
    axes: dict[str, str]
    block: str = ""
    role: Role | None = None
    python_may_rise: bool = False

    @cached_property
    def id(self) -> str:
        return digest(self.case.name, self.shown)

    @property
    def shown(self) -> dict[str, str]:
        """The axes as they are stored and shown: an address loses its credentials."""
        return {
            axis: redact(value) if "://" in value else value for axis, value in self.axes.items()
        }

    @property
    def script(self) -> str:
        return self.axes.get("script", self.case.script)

    @property
    def environment(self) -> str:
        """Cells that agree in this are meant to share an environment."""
        return digest(
            {
                k: v
                for k, v in self.axes.items()
                if k not in ("script", "checkout") and not k.startswith(ENV)
            }
        )
