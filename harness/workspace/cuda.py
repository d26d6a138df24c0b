"""The CUDA table: the one that ships with the harness, under a workspace's own `cuda.yaml`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field

from harness.model.case.cuda import Builds, CudaTable
from harness.model.case.package_spec import as_specifier
from harness.model.case.values import clean_value
from harness.system.files import DATA_FOLDER
from harness.workspace.cases.document import Document
from harness.workspace.cases.schema import Address, PackageName, Shape, Texts
from harness.workspace.cases.validate import validate

_SHIPPED_TABLE = DATA_FOLDER / "cuda.yaml"


def _checked_specifier(text: str) -> str:
    as_specifier(text)  # raises if it is malformed
    return text


def _cuda_version(text: str) -> str:
    return clean_value("cuda", text)


Specifier = Annotated[str, AfterValidator(_checked_specifier)]
Cuda = Annotated[str, AfterValidator(_cuda_version)]


class ReleasesShape(Shape):
    """Some releases of a framework, and the CUDA versions that they were built for."""

    versions: Specifier
    cuda: Texts[Cuda] = Field(default_factory=list)
    pypi: dict[str, Cuda] = Field(default_factory=dict)
    capabilities: dict[Specifier, Specifier] = Field(default_factory=dict)


class FrameworkShape(Shape):
    """A framework such as PyTorch, and where its builds are published."""

    packages: Annotated[Texts[PackageName], Field(min_length=1)]
    index: Address
    version: str = "{version}"
    cpu_package: PackageName | None = None
    cpu_index: Address | None = None
    pypi: dict[str, Cuda] = Field(default_factory=dict)
    releases: list[ReleasesShape]


class CudaShape(Shape):
    """A `cuda.yaml`. Its keys are explained in docs/cuda.md."""

    frameworks: list[FrameworkShape] = Field(default_factory=list)
    capabilities: dict[Specifier, Specifier] = Field(default_factory=dict)
    drivers: dict[Specifier, Specifier] = Field(default_factory=dict)


def read_cuda_table(root: Path | None) -> CudaTable:
    """The table for the workspace at `root`, or with no root the shipped one alone."""
    paths = [_SHIPPED_TABLE]
    if root:
        paths.insert(0, root / "cuda.yaml")  # earlier entries win

    builds: list[Builds] = []
    capabilities: list[tuple[str, str]] = []
    drivers: list[tuple[str, str]] = []
    for path in paths:
        if not path.is_file():
            continue
        shape = validate(Document(path), CudaShape)
        capabilities += shape.capabilities.items()
        drivers += shape.drivers.items()
        for framework in shape.frameworks:
            for releases in framework.releases:
                builds.append(_builds(framework, releases))
    return CudaTable(tuple(builds), tuple(capabilities), tuple(drivers))


def _builds(framework: FrameworkShape, releases: ReleasesShape) -> Builds:
    return Builds(
        packages=tuple(framework.packages),
        releases=releases.versions,
        cuda=tuple(releases.cuda),
        pypi=framework.pypi | releases.pypi,
        index=framework.index,
        version=framework.version,
        cpu_package=framework.cpu_package,
        cpu_index=framework.cpu_index,
        capabilities=tuple(releases.capabilities.items()),
    )
