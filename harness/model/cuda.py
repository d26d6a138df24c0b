"""Which CUDA builds of a framework exist, and which GPUs can run them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from harness.model.result import Gpu


@dataclass(frozen=True)
class Builds:
    """The builds of some releases of one framework."""

    packages: tuple[str, ...]  # the framework, then the packages that follow its build
    releases: str  # a version specifier
    cuda: tuple[str, ...]  # the CUDA versions that these releases were built for
    pypi: Mapping[str, str]  # by platform, the CUDA version of the wheel that PyPI has
    index: str  # a template for the address of a build's index
    version: str  # a template for a build's version
    cpu_package: str | None = None  # the CPU build's name, if it has its own
    cpu_index: str | None = None

    def covers(self, version: str) -> bool:
        return SpecifierSet(self.releases).contains(Version(version).base_version)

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


@dataclass(frozen=True)
class CudaTable:
    """Every known build, and what each CUDA version needs of a GPU. Earlier entries win."""

    builds: tuple[Builds, ...] = ()
    # Pairs of specifiers: CUDA versions, and the compute capabilities that they support.
    capabilities: tuple[tuple[str, str], ...] = ()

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

    def why_unfit(self, gpu: Gpu, cuda: str) -> str | None:
        """Why a GPU cannot run a build for this CUDA version, if it cannot."""
        if Version(gpu.max_cuda) < Version(cuda):
            return (
                f"driver {gpu.driver} supports CUDA up to {gpu.max_cuda}, not {cuda}; "
                "a newer driver would help"
            )
        supported = self._supported_capabilities(cuda)
        if gpu.capability and not SpecifierSet(supported).contains(gpu.capability):
            return (
                f"{gpu.name} has compute capability {gpu.capability}, "
                f"and CUDA {cuda} needs {supported}"
            )
        return None

    def fitting(self, gpus: Iterable[Gpu], cuda: str) -> list[Gpu]:
        return [gpu for gpu in gpus if not self.why_unfit(gpu, cuda)]

    def _supported_capabilities(self, cuda: str) -> str:
        for cuda_versions, capabilities in self.capabilities:
            if SpecifierSet(cuda_versions).contains(cuda):
                return capabilities
        return ""  # the specifier that admits everything
