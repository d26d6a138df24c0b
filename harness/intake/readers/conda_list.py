"""`conda list`, also flattened onto one line, and `environment.yml`."""

from __future__ import annotations

import re
from collections.abc import Iterator

from harness.intake.names import names
from harness.intake.report import NAME, VERSION, Fact, Report, Weight
from harness.model.pythons import minor_of

_FROM_PIP = "pypi_0"
_SYSTEMS = {"vs2015_runtime": "windows", "libgcc-ng": "linux", "libgcc": "linux", "libcxx": "macos"}
_CUDA_PACKAGES = ("cudatoolkit", "pytorch-cuda", "cuda-version")

# numpy     1.21.1     py38h09042cb_0    conda-forge
_LIST_ROW = rf"""
    (?P<name> {NAME} ) [ \t]{{1,200}} (?P<version> {VERSION} ) [ \t]{{1,200}}
    (?P<build>
          {_FROM_PIP}
        | [\w.]{{0,40}} (?: py[\dh_] | h[0-9a-f]{{7}} | cpython ) [\w.]{{0,60}}
        | \d{{1,2}} (?: _\w{{1,30}} )? (?= [ ]{{2}} | $ )
    )
    (?! \S )
"""
# - conda-forge::numpy=1.21.1=py38h09042cb_0
_YAML_ENTRY = rf"""
    (?<! \S ) - [ ] (?: [\w-]{{1,40}} :: )?
    (?P<name> {NAME} ) = (?P<version> {VERSION} ) (?: \.\* )?
    (?: = (?P<build> [\w.]{{1,80}} ) )?
    (?! \S )
"""
# NumPy: 2.4.2 (from conda-forge, with MKL)
_ASIDE = rf"""
    (?P<name> {NAME} ) (?: [ ] [Vv]ersion )? :? [ ] {VERSION}
    [ ] \( (?: from [ ] | via [ ] )? (?: conda | [Aa]naconda )
"""
_PYTHON_BUILD = re.compile(r"py[\dh_]")
# py3.8_cuda11.3_cudnn8.3.2_0
_CUDA_BUILD = re.compile(r"cuda(?P<major>\d{1,2})\.?(?P<minor>\d)")


def read(report: Report) -> Iterator[Fact]:
    for pattern in (_LIST_ROW, _YAML_ENTRY):
        for row in report.find(pattern):
            yield from _facts_of(report, row)
    for aside in report.find(_ASIDE):
        yield report.fact("conda", names().on_pypi(aside["name"]), aside, Weight.PROSE)


def _facts_of(report: Report, row: re.Match[str]) -> Iterator[Fact]:
    name = row["name"].lower()
    build = row["build"] or ""
    weight = Weight.TOOL if build else Weight.PATH
    if name in _SYSTEMS:
        yield report.fact("platform", _SYSTEMS[name], row, Weight.PATH)
    elif name in _CUDA_PACKAGES:
        yield report.fact("cuda", minor_of(row["version"]), row, Weight.PATH)
    elif name == "python" or build == _FROM_PIP:
        yield report.package(row, weight)
    elif _is_on_pypi(report, name, build):
        package = names().on_pypi(name)
        yield report.package(row, weight, package)
        yield report.fact("conda", package, row, Weight.TOOL)
        if cuda := _CUDA_BUILD.search(build):
            yield report.fact("cuda", f"{cuda['major']}.{cuda['minor']}", row, Weight.TOOL)


def _is_on_pypi(report: Report, name: str, build: str) -> bool:
    """Most of conda's packages are C libraries, and PyPI's of the same name are something else."""
    if name == "python_abi":
        return False
    if name in names().native:
        return True
    if build:
        return bool(_PYTHON_BUILD.search(build))
    return report.knows(name)
