"""Solving one request for one day. uv does the solving; each of its refusals changes one term of the next try."""

from __future__ import annotations

import re
import urllib.parse
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from msgspec.structs import replace
from packaging.utils import canonicalize_name

from harness.envs import tags
from harness.envs.index import File, version_in
from harness.envs.releases import of_version
from harness.envs.request import Request
from harness.envs.supplies import Supplies
from harness.envs.uv import Solution
from harness.envs.wheels import Wheel
from harness.errors import Conflict, Unbuildable
from harness.model.days import add_days
from harness.model.lock import DEFAULT_INDEX, Lock, LockedFile, Resolution, digest
from harness.model.wants import parse_want
from harness.system import machine, web
from harness.system.files import sha256_of

TOOLS = ("pip", "setuptools")
_MARK = ".repro-resolve"


def mentioned(error: Unbuildable, names: Iterable[str]) -> list[str]:
    """Which of these packages a conflict speaks of."""
    words = set(
        re.findall(
            r"[a-z0-9][a-z0-9-]*",
            error.detail.partition("No solution found")[2].partition("hint:")[0],
        )
    )
    return [name for name in names if name in words]


def _line(name: str, extras: str, value: str) -> str:
    want = parse_want(value)
    return name + extras + {"pin": f"=={want.text}", "specifier": want.text}.get(want.kind, "")


def _filename(entry: dict[str, Any]) -> str:
    return str(
        entry.get("name")
        or urllib.parse.unquote(entry.get("url") or entry["path"]).rpartition("/")[2]
    )


class Solve:
    def __init__(self, supplies: Supplies, request: Request, day: str | None) -> None:
        self._supplies = supplies
        self._request = request
        self._day = day
        self._pins = [
            name for name, value in request.wants.items() if parse_want(value).kind == "pin"
        ]
        self._local = {file.name: (file, self._built(file)) for file in request.local}
        self._constraints = {
            k: v for k, v in request.constraints.items() if k not in (*self._pins, *self._local)
        }
        taken = (
            *request.wants,
            *self._local,
            *(name for name in TOOLS if supplies.index.lacks(name, request.indexes)),
        )
        self._tools = [name for name in TOOLS if request.add_tools and name not in taken]
        exact = [
            name for name, value in self._constraints.items() if parse_want(value).kind == "pin"
        ]
        self._undated = {*self._pins, *exact, *request.undated}
        self._offered = dict(request.offered)
        self._timeless = False
        self._forced: set[str] = set()
        self._demanded: dict[str, set[str]] = {}
        self._wheels_only: set[str] = set()
        self._sources: dict[tuple[str, str], Wheel] = {}
        self._notes: list[str] = []

    def run(self) -> Resolution:
        request = self._request
        while True:
            try:
                found = self._compile()
                hidden = (
                    name
                    for name in found.lacking
                    if not any(file.day for file in self._files(name))
                )
                if self._look_further(found.lacking) or self._undate(hidden):
                    continue
                files = [self._locked(package) for package in found.packages]
            except Unbuildable as error:
                if error.transient or not self._adjust(error):
                    raise
                continue
            if all(files):
                ordered = tuple(sorted(filter(None, files), key=lambda file: file.name))
                lock = Lock(request.interpreter, request.target, request.installer, ordered)
                return Resolution(
                    lock,
                    self._day or machine.today(),
                    tuple(self._notes),
                    tuple(sorted(self._forced)),
                )

    def _built(self, file: LockedFile) -> Wheel:
        request = self._request
        return self._supplies.built(
            file,
            request.interpreter,
            request.target,
            indexes=request.indexes,
            trusted=request.trusted,
            day=self._day,
        )

    def _files(self, name: str, *, fresh: bool = False) -> list[File]:
        return list(
            self._offered.get(name)
            or self._supplies.index.files(name, self._request.indexes, fresh=fresh)
        )

    def _refusing_builds(self) -> Path:
        """An environment in which any build that uv starts dies at once: ours happen in the sandbox."""
        python = self._supplies.interpreters.for_host(
            self._request.interpreter, self._request.target
        )

        def build(folder: Path) -> None:
            self._supplies.uv.make_venv(python.program, folder)
            site = next(folder.glob("**/site-packages"))
            (site / "refuse.pth").write_text(
                f"import os; os.path.exists('{_MARK}') or os._exit(9)\n"
            )

        def sound(folder: Path) -> bool:
            return any(folder.glob("**/site-packages/refuse.pth"))

        return self._supplies.store.get(
            "probes", f"solve-{digest(str(python.program))}", build, sound
        )

    def _compile(self) -> Solution:
        request = self._request
        lines = {
            name: _line(name, request.extras.get(name, ""), value)
            for name, value in request.wants.items()
        }
        for name, (_, wheel) in self._local.items():
            lines[name] = f"{name}{request.extras.get(name, '')} @ {wheel.path.as_uri()}"
        limits = {name: _line(name, "", value) for name, value in self._constraints.items()}
        # An override takes the place of the whole requirement, so the extras that were demanded are said again.
        overrides = [(lines | limits)[name] for name in sorted(self._forced)]
        overrides += [
            _line(name, f"[{extras}]", (request.wants | self._constraints)[name])
            for name in sorted(self._forced - self._local.keys())
            for extras in sorted(self._demanded.get(name, ()))
        ]
        inputs = {
            "wanted.in": [*lines.values(), *self._tools],
            "constraints.in": limits.values(),
            "overrides.in": overrides,
        }
        metadata = [
            {
                "name": w.name,
                "version": version,
                "requires-dist": list(w.requires),
                "provides-extra": list(w.extras),
            }
            for (_, version), w in self._sources.items()
        ]
        words: list[str | Path] = [
            "wanted.in",
            "-c",
            "constraints.in",
            "--overrides",
            "overrides.in",
        ]
        words += ["--generate-hashes", "--no-sources", "--no-build-isolation"]
        words += ["-p", self._refusing_builds(), "--python-version", request.interpreter.version]
        words += ["--python-platform", tags.uv_platform(request.target)]
        words += ["--prerelease=allow"] if request.pre else []
        words += [f"--only-binary={name}" for name in sorted(self._wheels_only)]
        if self._day:
            words += [f"--exclude-newer={self._day}T23:59:59Z"]
            words += [f"--exclude-newer-package={name}=false" for name in sorted(self._undated)]
        with self._supplies.store.scratch() as folder:
            (folder / _MARK).touch()
            for filename, content in inputs.items():
                (folder / filename).write_text("".join(f"{line}\n" for line in content), "utf-8")
            offered = [file for files in self._offered.values() for file in files]
            config = self._supplies.uv.configure(
                folder, request.indexes, offered, dependency_metadata=metadata
            )
            is_past = (self._day or "9") < add_days(machine.today(), -1) and not (
                request.undated or self._timeless
            )
            return self._supplies.uv.compile(words, config, [*lines, *self._tools], is_past=is_past)

    def _locked(self, package: dict[str, Any]) -> LockedFile | None:
        """None if the package cannot stay at this version, and the request must be solved again."""
        name, request = package["name"], self._request
        if name in self._local:
            file, wheel = self._local[name]
            return replace(file, version=wheel.version, filename=wheel.path.name)
        ranked = [
            (rank, -number, entry)
            for number, entry in enumerate(package.get("wheels", ()))
            if (rank := tags.rank(_filename(entry), request.interpreter.version, request.target))
            is not None
        ]
        if not ranked:
            if "sdist" not in package:
                raise Unbuildable(
                    f"{name} is required from an address. Give it as a package value instead"
                )
            return self._source(name, package["version"])
        entry = min(ranked, key=lambda found: found[:2])[2]
        filename, sha256 = _filename(entry), entry.get("hashes", {}).get("sha256")
        settings = self._supplies.index.settings
        if sha256 and not (request.indexes or settings.extra or name in self._offered):
            return LockedFile(name, package["version"], filename, sha256)
        listed = [
            f
            for f in self._files(name)
            if f.filename == filename and (not sha256 or f.sha256 in (sha256, None))
        ]
        if not listed:
            listed = [self._supplies.index.locate(name, filename, DEFAULT_INDEX)]
        version = version_in(filename, name) or package["version"]
        return LockedFile(name, version, filename, sha256 or self._hash(listed[0]), listed[0].index)

    def _hash(self, file: File) -> str:
        if file.sha256:
            return file.sha256
        if path := web.local_path(file.url):
            return sha256_of(path)
        with self._supplies.store.scratch() as folder:
            return web.download(
                self._supplies.index.with_credentials(file.url, self._request.indexes),
                folder / "f",
                None,
            )

    def _source(self, name: str, version: str) -> LockedFile | None:
        """Builds a release that has no fitting wheel, or else rules out the package's source archives."""
        usable = self._request.fit.usable(name, of_version(self._files(name, fresh=True), version))
        archives = [file for file in usable if not file.filename.endswith(".whl")]
        if archives:
            locked = LockedFile(
                name, version, archives[0].filename, self._hash(archives[0]), archives[0].index
            )
            try:
                self._sources[name, version] = self._built(locked)
            except Unbuildable as error:
                if (
                    error.transient
                    or name in self._pins
                    or not any(f.filename[-4:] == ".whl" for f in self._files(name))
                ):
                    raise
                self._notes.append(f"{name} is taken as a wheel, since {error}")
            else:
                return locked
        if name in self._wheels_only:
            raise Unbuildable(self._request.fit.why_not(name, version, self._files(name)))
        self._wheels_only.add(name)
        return None

    def _adjust(self, error: Unbuildable) -> bool:
        """Whether another try is worth making."""
        if isinstance(error, Conflict):
            return self._find_missing(error) or self._give_way(error)
        source = re.search(r"Failed to (?:download and )?build `([\w.-]+)==([^`]+)`", error.detail)
        if not source or (source[1], source[2]) in self._sources:
            return False
        self._source(source[1], source[2])
        return True

    def _look_further(self, names: Iterable[str]) -> bool:
        """Whether a package that uv could not see is in a place that it was not told of."""
        index, request = self._supplies.index, self._request
        for name in names:
            # uv takes a refusal or a wrong page for an absence. Asking again raises it as the fault that it is.
            files = index.files(name, request.indexes, fresh=True)
            if name in self._offered or (files and files != index.linked(name)):
                continue
            makers = {file.index for offered in request.offered.values() for file in offered}
            if found := [file for maker in makers for file in index.page(maker, name)] or files:
                self._offered[name] = tuple(found)
                return True
        return False

    def _undate(self, names: Iterable[str]) -> bool:
        """Whether a package was hidden from uv only because its files have no upload times."""
        for name in sorted(set(names) - self._undated) if self._day else ():
            undated = [file for file in self._files(name) if not file.day]
            if self._request.as_of != "release" and any(
                file.index == DEFAULT_INDEX for file in undated
            ):
                cure = "Use an index that has them, or as_of: today"
                raise Unbuildable(
                    f"the index gives no upload times for {name}, which as_of needs. {cure}",
                    transient=True,
                )
            if undated:
                self._undated.add(name)
                self._timeless = True
                self._notes.append(f"{name} is not dated: its index gives no upload times")
                return True
        return False

    def _find_missing(self, error: Conflict) -> bool:
        absent = re.findall(
            r"([\w.-]+) was not found in the (?:package registry|provided)", error.detail
        )
        absent += re.findall(r"there are no versions of ([a-z0-9-]+)", error.detail)
        if self._look_further(map(canonicalize_name, absent)):
            return True
        for name in mentioned(error, self._tools):
            if not self._files(name) or re.search(rf"no versions of {name}\b", error.detail):
                self._tools.remove(name)
                self._notes += (
                    [f"{name} is left out: none fits the cell's day"] if self._files(name) else []
                )
                return True
        timeless = re.findall(r"`([\w.]+)-\d[^`]*` is missing an upload date", error.detail)
        return self._undate(mentioned(error, set(map(canonicalize_name, timeless))))

    def _give_way(self, error: Conflict) -> bool:
        """Constraints give way to pins, and declared requirements to both."""
        request = self._request
        for name, extras in re.findall(r"depends? on ([a-z0-9-]+)\[([\w,.-]+)\]", error.detail):
            self._demanded.setdefault(name, set()).add(extras)
        for name in mentioned(error, self._constraints):
            want = parse_want(self._constraints[name])
            exists = want.kind == "pin" and request.fit.usable(
                name, of_version(self._files(name), want.text)
            )
            if exists and request.firm_constraints and name not in self._forced:
                self._forced.add(name)
                return True
            if not exists or not request.firm_constraints:
                why = "the other packages rule it out" if exists else "no file of it fits the cell"
                self._notes.append(
                    f"the constraint {name} {self._constraints.pop(name)} is dropped: {why}"
                )
                self._undated -= {name} - set(request.undated)
                return True
        allowed = [
            name
            for name in (*self._pins, *self._local)
            if request.may_force is None or name in request.may_force
        ]
        more = set(mentioned(error, allowed)) - self._forced
        self._forced |= more
        return bool(more)
