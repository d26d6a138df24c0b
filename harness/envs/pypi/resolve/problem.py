"""One request for one day, as it is put to uv. The solver loosens it until uv can solve it."""

from __future__ import annotations

import zipfile
from collections.abc import Iterable
from pathlib import Path

from harness.envs.pypi.build.source_builds import Wheel
from harness.envs.pypi.index import tags
from harness.envs.pypi.index.files import File
from harness.envs.pypi.resolve.request import Request, Supplied
from harness.envs.pypi.uv.config import Table
from harness.model.case.days import add_days
from harness.model.case.package_spec import parse_package_spec
from harness.model.case.pythons import number_of
from harness.record import Record
from harness.system import machine


def _requirement(name: str, value: str, extras: str = "") -> str:
    want = parse_package_spec(value)
    if want.kind == "pin":
        return f"{name}{extras}=={want.text}"
    if want.kind == "specifier":
        return f"{name}{extras}{want.text}"
    return f"{name}{extras}"


def _write_lines(path: Path, lines: Iterable[str]) -> None:
    path.write_text("".join(f"{line}\n" for line in lines), "utf-8")


def _stand_in(folder: Path, name: str, supplied: Supplied) -> str:
    """uv resolves for an empty environment. This constraint offers it a wheel of metadata alone."""
    stem = f"{name.replace('-', '_')}-{supplied.version}"
    fields = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {supplied.version}"]
    fields += [f"Provides-Extra: {extra}" for extra in supplied.extras]
    fields += [f"Requires-Dist: {requirement}" for requirement in supplied.requires]
    path = folder / f"{stem}-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as wheel:
        wheel.writestr(f"{stem}.dist-info/METADATA", "\n".join(fields))
        wheel.writestr(f"{stem}.dist-info/WHEEL", "Wheel-Version: 1.0\n")
        wheel.writestr(f"{stem}.dist-info/RECORD", "")
    return f"{name} @ {path.as_uri()}"


class Problem(Record):
    """What uv is asked to solve. Each of its refusals may change it."""

    request: Request
    day: str | None  # None for today
    local: dict[str, Wheel]
    constraints: dict[str, str]
    seeds: list[str]
    undated: set[str]  # packages that the day does not limit
    offered: dict[str, tuple[File, ...]]
    lacks_upload_times: bool = False  # some package is undated only because its index gives none
    supplied: dict[str, Supplied] = {}
    forced: set[str] = set()
    demanded_extras: dict[str, set[str]] = {}
    wheels_only: set[str] = set()
    # By name and version. None for a build that failed, whose requirements are unknown.
    built: dict[tuple[str, str], Wheel | None] = {}

    @property
    def wanted(self) -> list[str]:
        return [*self.request.wants, *self.local, *self.seeds]

    @property
    def is_past(self) -> bool:
        """Whether no new upload can change the answer."""
        yesterday = add_days(machine.today(), -1)
        if self.day is None or self.day >= yesterday:
            return False
        return not self.request.undated and not self.lacks_upload_times

    @property
    def offered_files(self) -> list[File]:
        return [file for files in self.offered.values() for file in files]

    @property
    def metadata(self) -> list[Table]:
        """What the source archives require, in the form of uv's `dependency-metadata`."""
        tables: list[Table] = []
        for (name, version), wheel in self.built.items():
            table: dict[str, object] = {"name": name, "version": version}
            if wheel:
                table["requires-dist"] = list(wheel.requires)
                table["provides-extra"] = list(wheel.extras)
            tables.append(table)
        return tables

    def write(self, folder: Path) -> list[str]:
        """Writes uv's input files, and gives the words for `uv pip compile` in that folder."""
        _write_lines(folder / "wanted.in", [*self._wants().values(), *self.seeds])
        stand_ins = {name: _stand_in(folder, name, one) for name, one in self.supplied.items()}
        _write_lines(
            folder / "constraints.in", [*self._constraints().values(), *stand_ins.values()]
        )
        _write_lines(folder / "overrides.in", self._overrides(stand_ins))
        words = ["wanted.in", "-c", "constraints.in", "--overrides", "overrides.in"]
        words += ["--generate-hashes", "--no-sources"]
        words += ["--python-version", number_of(self.request.interpreter.version)]
        words += ["--python-platform", tags.uv_platform(self.request.target)]
        if self.request.pre:
            words.append("--prerelease=allow")
        if self.request.wheels_only:
            words.append("--only-binary=:all:")
        for name in sorted(self.wheels_only):
            words.append(f"--only-binary={name}")
        if self.day:
            words.append(f"--exclude-newer={self.day}T23:59:59Z")
            for name in sorted(self.undated):
                words.append(f"--exclude-newer-package={name}=false")
        return words

    def _wants(self) -> dict[str, str]:
        extras = self.request.extras
        lines = {}
        for name, value in self.request.wants.items():
            lines[name] = _requirement(name, value, extras.get(name, ""))
        for name, wheel in self.local.items():
            lines[name] = f"{name}{extras.get(name, '')} @ {wheel.path.as_uri()}"
        return lines

    def _constraints(self) -> dict[str, str]:
        return {name: _requirement(name, value) for name, value in self.constraints.items()}

    def _overrides(self, stand_ins: dict[str, str]) -> list[str]:
        lines = self._wants() | self._constraints() | stand_ins
        overrides = [lines[name] for name in sorted(self.forced)]
        # An override replaces the whole requirement, so the extras that it had are said again.
        values = self.request.wants | self.constraints
        for name in sorted(self.forced - self.local.keys() - stand_ins.keys()):
            for extras in sorted(self.demanded_extras.get(name, ())):
                overrides.append(_requirement(name, values[name], f"[{extras}]"))
        return overrides
