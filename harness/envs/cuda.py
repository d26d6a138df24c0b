"""Turning `cuda: "11.8"` into the framework's build for it."""

from __future__ import annotations

from msgspec.structs import replace
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from harness.envs.index import File, Index, stable
from harness.envs.releases import of_version
from harness.envs.request import Request
from harness.errors import Unbuildable
from harness.model.cuda import Builds, CudaTable
from harness.model.wants import parse_want


class Selection:
    """Changes a request so that each framework in it is the build for one CUDA version, or for the CPU."""

    def __init__(self, index: Index, table: CudaTable, request: Request, cuda: str) -> None:
        self._index = index
        self._table = table
        self._request = request
        self._cuda = cuda
        self._wants = dict(request.wants)
        self._offered = dict(request.offered)
        self.notes: list[str] = []

    def apply(self) -> Request:
        for name in [name for name in self._wants if self._table.family(name)]:
            version = self._version(name)
            if never := self._table.why_never(name, version, self._cuda):
                raise Unbuildable(never)
            if builds := self._table.find(name, version):
                self._select(name, version, builds)
        return replace(self._request, wants=self._wants, offered=self._offered)

    def _version(self, name: str) -> str:
        """The pin; or else the newest release of the day that has this build."""
        want, day = parse_want(self._wants[name]), self._request.as_of
        if want.kind == "pin":
            return Version(want.text).base_version
        listed = self._table.family(name)[0].cpu_package or name
        files = [
            f
            for f in self._index.files(listed, self._request.indexes)
            if not day[0].isdigit() or (f.day or "") <= day
        ]
        versions = [
            str(version)
            for version in SpecifierSet(want.text).filter(self._request.fit.versions(listed, files))
        ]
        if not versions:
            raise Unbuildable(f"no release of {name} {want.text} fits this cell")
        return next(
            (v for v in reversed(versions) if not self._table.why_never(name, v, self._cuda)),
            versions[-1],
        )

    def _select(self, name: str, version: str, builds: Builds) -> None:
        platform, cuda = self._request.target.platform, self._cuda
        if cuda == "cpu":
            self._select_cpu(name, version, builds)
            return
        del self._wants[name]
        self._wants[builds.packages[0]] = version
        if builds.pypi.get(platform) != cuda:
            self._offer(
                builds,
                builds.index,
                builds.packages[0],
                builds.fill(builds.version, cuda, version, platform),
            )

    def _select_cpu(self, name: str, version: str, builds: Builds) -> None:
        platform, plain = self._request.target.platform, builds.cpu_package or name
        del self._wants[name]
        on_pypi = builds.cpu_package and of_version(
            self._index.files(plain, self._request.indexes), version
        )
        try:
            if on_pypi or builds.pypi.get(platform) == "cpu" or not builds.cpu_index:
                self._wants[plain] = version
            else:
                build = (
                    version
                    if builds.cpu_package
                    else builds.fill(builds.version, "cpu", version, platform)
                )
                self._offer(builds, builds.cpu_index, plain, build)
        except Unbuildable as error:
            self._wants[name] = version
            why = (
                "the index of CPU builds is out of reach"
                if error.transient
                else "there is no CPU build for this cell"
            )
            self.notes.append(f"{why}, so this is PyPI's {name} {version}, with no GPU in sight")

    def _fitting(self, address: str, name: str) -> list[File]:
        files = self._index.page(address, name, fresh=True)
        return [
            file
            for file in files
            if file.filename.endswith(".whl") and self._request.fit.usable(name, [file])
        ]

    def _offer(self, builds: Builds, template: str, name: str, build: str) -> None:
        address = builds.fill(template, self._cuda, build, self._request.target.platform)
        files = self._fitting(address, name)
        chosen = of_version(files, build) or (
            [] if ".post" in build else of_version(files, build.partition("+")[0])
        )
        if not chosen:
            there = ", ".join(map(str, stable(files)[-8:])) or "none"
            raise Unbuildable(f"{address} has no {name} {build} for this cell; it has: {there}")
        self._wants[name], self._offered[name] = chosen[0].version, tuple(chosen)
        for follower in (follower for follower in builds.packages[1:] if follower in self._wants):
            self._offered[follower] = tuple(self._fitting(address, follower))
