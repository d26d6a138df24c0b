"""Turning `cuda: "11.8"` into the framework's build for it."""

from __future__ import annotations

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from harness.envs.pypi.index.client import Index
from harness.envs.pypi.index.files import File, of_version, stable, uploaded_by
from harness.envs.pypi.resolve.request import Request, named_day
from harness.errors import Unbuildable
from harness.model.case.cuda import Builds, CudaTable
from harness.model.case.package_spec import as_version, parse_package_spec
from harness.record import replace

_MOST_VERSIONS_SHOWN = 8


class CudaSelection:
    """Changes a request so that each framework is its build for one CUDA version, or the CPU."""

    def __init__(self, index: Index, table: CudaTable, request: Request, cuda: str) -> None:
        self.notes: list[str] = []
        self._index = index
        self._table = table
        self._request = request
        self._cuda = cuda
        self._platform = request.target.platform
        self._wants = dict(request.wants)
        self._offered = dict(request.offered)

    def apply(self) -> Request:
        for name in filter(self._table.family, self._request.wants):
            version = self._version(name)
            if never := self._table.why_never(name, version, self._cuda):
                raise Unbuildable(never)
            builds = self._table.find(name, version)
            if not builds:
                continue
            asked = self._wants.pop(name)  # the build may go by another name
            version = builds.release_of(version)
            if self._cuda == "cpu":
                self._select_cpu(name, version, builds)
            else:
                self._select_gpu(version, builds)
            self._note_another_build(name, asked, builds)
        return replace(self._request, wants=self._wants, offered=self._offered)

    def _note_another_build(self, name: str, asked: str, builds: Builds) -> None:
        """A pin such as `2.1.0+cu118` names a build itself, and the `cuda` axis overrules it."""
        want = parse_package_spec(asked)
        if want.kind != "pin":
            return
        pin = Version(want.text)
        release = builds.release_of(want.text)
        if pin not in (Version(release), as_version(self._build_version(builds, release))):
            own_build = f"its own build of {name} {release}"
            self.notes.append(f"cuda={self._cuda} takes {own_build}, not {pin}")

    def _version(self, name: str) -> str:
        """The pin; or else the newest release of the day that has this build."""
        want = parse_package_spec(self._wants[name])
        if want.kind == "pin":
            return want.text
        listed_as = self._table.family(name)[0].cpu_package or name
        files = self._index.newest(listed_as, self._request.indexes, self.notes.append)
        files = uploaded_by(files, named_day(self._request.as_of))
        fitting = self._request.fit.versions(listed_as, files)
        versions = list(map(str, SpecifierSet(want.text).filter(fitting)))
        if not versions:
            raise Unbuildable(f"no release of {name} {want.text} fits this cell")
        for version in reversed(versions):
            if not self._table.why_never(name, version, self._cuda):
                return version
        return versions[-1]

    def _select_gpu(self, version: str, builds: Builds) -> None:
        name = builds.packages[0]
        self._wants[name] = version
        if builds.on_pypi(self._request.target) != self._cuda:
            self._offer(builds, builds.index, name, self._build_version(builds, version))

    def _select_cpu(self, name: str, version: str, builds: Builds) -> None:
        cpu_name = builds.cpu_package or name
        if self._pypi_has_cpu_build(version, builds) or not builds.cpu_index:
            self._wants[cpu_name] = version
            return
        # A package of its own for the CPU needs no mark in its version.
        build = version if builds.cpu_package else self._build_version(builds, version)
        try:
            self._offer(builds, builds.cpu_index, cpu_name, build)
        except Unbuildable as error:
            self._wants[name] = version
            if error.transient:
                why = "the index of CPU builds is out of reach"
            else:
                why = "there is no CPU build for this cell"
            self.notes.append(f"{why}, so this is PyPI's {name} {version}, with no GPU in sight")

    def _pypi_has_cpu_build(self, version: str, builds: Builds) -> bool:
        if builds.cpu_package:
            for fresh in (False, True):
                files = self._index.files(builds.cpu_package, self._request.indexes, fresh=fresh)
                if of_version(files, version):
                    return True
        return builds.on_pypi(self._request.target) == "cpu"

    def _build_version(self, builds: Builds, version: str) -> str:
        """Such as `2.1.0+cu118` or `2.6.2.post112`."""
        return builds.fill(builds.version, self._cuda, version, self._platform)

    def _fitting_wheels(self, address: str, name: str) -> list[File]:
        files = self._index.page(address, name, fresh=True)
        return [file for file in files if file.is_wheel and self._request.fit.usable(name, [file])]

    def _offer(self, builds: Builds, address_template: str, name: str, build: str) -> None:
        address = builds.fill(address_template, self._cuda, build, self._platform)
        files = self._fitting_wheels(address, name)
        # An index for one CUDA version may list its wheels without the `+cu118`.
        unmarked = build.partition("+")[0]
        chosen = of_version(files, build) or of_version(files, unmarked)
        if not chosen:
            there = ", ".join(map(str, stable(files)[-_MOST_VERSIONS_SHOWN:])) or "none"
            raise Unbuildable(f"{address} has no {name} {build} for this cell; it has: {there}")
        self._wants[name] = chosen[0].version
        self._offered[name] = tuple(chosen)
        for follower in builds.packages[1:]:
            if follower in self._wants:
                self._offered[follower] = tuple(self._fitting_wheels(address, follower))
