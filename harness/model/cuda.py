"""Which CUDA builds of a framework exist, and which GPUs can run them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from harness.model.result import Gpu


@dataclass(frozen=True)
class Builds:
    """The builds of some releases of one framework. `packages[0]` leads, and the others follow its build."""

    packages: tuple[str, ...]
    releases: str
    cuda: tuple[str, ...]
    pypi: Mapping[str, str]
    index: str
    version: str
    cpu_package: str | None = None
    cpu_index: str | None = None

    def covers(self, version: str) -> bool:
        return SpecifierSet(self.releases).contains(Version(version).base_version)

    def fill(self, template: str, cuda: str, version: str, platform: str) -> str:
        digits = cuda.replace(".", "")
        values = {"tag": "cpu" if cuda == "cpu" else f"cu{digits}", "digits": digits}
        for name, value in (values | {"version": version, "platform": platform}).items():
            template = template.replace(f"{{{name}}}", value)
        return template


@dataclass(frozen=True)
class CudaTable:
    """`capabilities` maps a specifier of CUDA versions to one of the compute capabilities that they support."""

    builds: tuple[Builds, ...] = ()
    capabilities: tuple[tuple[str, str], ...] = ()

    def family(self, name: str) -> list[Builds]:
        return [
            builds for builds in self.builds if name in (builds.packages[0], builds.cpu_package)
        ]

    def find(self, name: str, version: str) -> Builds | None:
        return next((builds for builds in self.family(name) if builds.covers(version)), None)

    def why_never(self, name: str, version: str, cuda: str) -> str | None:
        builds = self.find(name, version)
        if cuda == "cpu" or not builds or not builds.cuda or cuda in builds.cuda:
            return None
        others = [
            other.releases.removeprefix("==") for other in self.family(name) if cuda in other.cuda
        ]
        text = f"{name} {version} was never built for CUDA {cuda}; it has CUDA {', '.join(builds.cuda)}"
        return text + (f", and CUDA {cuda} has {name} {'; '.join(others)}" if others else "")

    def why_unfit(self, gpu: Gpu, cuda: str) -> str | None:
        if Version(gpu.max_cuda) < Version(cuda):
            return f"driver {gpu.driver} supports CUDA up to {gpu.max_cuda}, not {cuda}; a newer driver would help"
        supported = next(
            (have for wanted, have in self.capabilities if SpecifierSet(wanted).contains(cuda)), ""
        )
        if gpu.capability and not SpecifierSet(supported).contains(gpu.capability):
            return f"{gpu.name} has compute capability {gpu.capability}, and CUDA {cuda} needs {supported}"
        return None

    def fitting(self, gpus: Iterable[Gpu], cuda: str) -> list[Gpu]:
        return [gpu for gpu in gpus if not self.why_unfit(gpu, cuda)]
