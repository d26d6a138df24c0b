"""Which CUDA builds of a framework exist, and which GPUs can run them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from harness.model.case.package_spec import as_version
from harness.model.results.lock import Target
from harness.model.results.run import Gpu
from harness.record import Record

# Pairs of specifiers: some CUDA versions, and what they need. The first pair that fits decides.
Needs = tuple[tuple[str, str], ...]


def _needed(needs: Needs, cuda: str) -> str | None:
    for cuda_versions, needed in needs:
        if SpecifierSet(cuda_versions).contains(cuda):
            return needed
    return None


class Builds(Record, frozen=True):
    """The builds of some releases of one framework."""

    packages: tuple[str, ...]  # the framework, then the packages that follow its build
    releases: str  # a version specifier
    cuda: tuple[str, ...]  # the CUDA versions that these releases were built for
    pypi: Mapping[str, str]  # by platform, the CUDA version of the wheel that PyPI has
    index: str  # a template for the address of a build's index
    version: str  # a template for a build's version
    cpu_package: str | None = None  # the CPU build's name, if it has its own
    cpu_index: str | None = None
    capabilities: Needs = ()  # where these releases support fewer cards than CUDA itself

    def covers(self, version: str) -> bool:
        """A pre-release counts as its final release, unless `releases` names pre-releases."""
        releases = SpecifierSet(self.releases)
        if releases.prereleases:
            return releases.contains(self.release_of(version))
        return releases.contains(Version(version).base_version)

    def release_of(self, version: str) -> str:
        """A version without the mark of a build, such as `+cu118` or `.post112`."""
        public = Version(version).public
        if ".post" in self.version:
            return public.partition(".post")[0]
        return public

    def on_pypi(self, target: Target) -> str | None:
        """The CUDA version, or `cpu`, of PyPI's wheel."""
        return self.pypi.get(f"{target.platform}-{target.cpu}") or self.pypi.get(target.platform)

    def fill(self, template: str, cuda: str, version: str, platform: str) -> str:
        """Fills in a template. For CUDA 11.8, `{tag}` is cu118 and `{digits}` is 118."""
        digits = cuda.replace(".", "")
        placeholders = {
            "{tag}": "cpu" if cuda == "cpu" else f"cu{digits}",
            "{digits}": digits,
            "{version}": version,
            "{platform}": platform,
        }
        # Not str.format, which would raise at any other brace in a user's template.
        for placeholder, value in placeholders.items():
            template = template.replace(placeholder, value)
        return template


class CudaTable(Record, frozen=True):
    """Every known build, and what each CUDA version needs of a GPU. Earlier entries win."""

    builds: tuple[Builds, ...] = ()
    capabilities: Needs = ()  # compute capabilities
    drivers: Needs = ()  # the drivers that run any build of their own major CUDA version

    def family(self, name: str) -> list[Builds]:
        """Every entry for a framework, named by its GPU or its CPU package."""
        return [
            builds for builds in self.builds if name in (builds.packages[0], builds.cpu_package)
        ]

    def find(self, name: str, version: str) -> Builds | None:
        for builds in self.family(name):
            if builds.covers(version):
                return builds
        return None

    def why_never(self, name: str, version: str, cuda: str) -> str | None:
        """Says so if a release is known to have no build for this CUDA version."""
        builds = self.find(name, version)
        if cuda == "cpu" or builds is None:
            return None
        if not builds.cuda or cuda in builds.cuda:
            return None
        built_for = ", ".join(builds.cuda)
        reason = f"{name} {version} was never built for CUDA {cuda}; it has CUDA {built_for}"
        other_releases = [
            other.releases.removeprefix("==") for other in self.family(name) if cuda in other.cuda
        ]
        if other_releases:
            reason += f", and CUDA {cuda} has {name} {'; '.join(other_releases)}"
        return reason

    def why_unfit(self, gpu: Gpu, cuda: str, versions: Mapping[str, str]) -> str | None:
        """Why a GPU cannot run these packages' builds for a CUDA version, if it cannot."""
        if not self._driver_runs(gpu, cuda):
            return (
                f"driver {gpu.driver} supports CUDA up to {gpu.max_cuda}, not {cuda}; "
                "a newer driver would help"
            )
        if not gpu.capability:
            return None
        limits = {f"CUDA {cuda}": self.capabilities}
        for name, version in versions.items():
            if builds := self.find(name, version):
                limits[f"{name} {version} for CUDA {cuda}"] = builds.capabilities
        for what, needs in limits.items():
            needed = _needed(needs, cuda)
            if needed and not SpecifierSet(needed).contains(gpu.capability):
                card = f"{gpu.name} has compute capability {gpu.capability}"
                return f"{card}, and {what} needs {needed}"
        return None

    def fitting(self, gpus: Iterable[Gpu], cuda: str, versions: Mapping[str, str]) -> list[Gpu]:
        return [gpu for gpu in gpus if not self.why_unfit(gpu, cuda, versions)]

    def _driver_runs(self, gpu: Gpu, cuda: str) -> bool:
        ceiling = Version(gpu.max_cuda)
        wanted = Version(cuda)
        if wanted <= ceiling:
            return True
        # NVIDIA calls the rest "minor version compatibility".
        needed = _needed(self.drivers, cuda)
        driver = as_version(gpu.driver)
        if wanted.major != ceiling.major or needed is None or driver is None:
            return False
        return SpecifierSet(needed).contains(driver)
