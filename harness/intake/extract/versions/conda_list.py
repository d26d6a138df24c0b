"""`conda list`, also flattened onto one line, and `environment.yml`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress

from harness.intake.names import names
from harness.intake.report.text import NAME, VERSION, Fact, Report, Weight
from harness.model.case.axis import Axis
from harness.model.case.conda_spec import clean_conda_value
from harness.model.case.pythons import minor_of

_FROM_PIP = "pypi_0"
_SYSTEMS = {"vs2015_runtime": "windows", "libgcc-ng": "linux", "libgcc": "linux", "libcxx": "macos"}
_CUDA_PACKAGES = ("cudatoolkit", "pytorch-cuda", "cuda-version")

# conda's versions are freer than PyPI's: 2025b, 9e, 1.1.1k
_ANY_VERSION = r"\d[\w.]{0,30}"

# numpy     1.21.1     py38h09042cb_0    conda-forge
_LIST_ROW = rf"""
    (?P<name> {NAME} ) [ \t]{{1,200}} (?P<version> {VERSION} | {_ANY_VERSION} ) [ \t]{{1,200}}
    (?P<build>
          {_FROM_PIP}
        | [\w.]{{0,40}} (?: py[\dh_] | h[0-9a-f]{{7}} | cpython ) [\w.]{{0,60}}
        | (?P<number> \d{{1,2}} (?: _\w{{1,30}} )? ) (?= [ ]{{2}} | $ )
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

# All entries of an environment.yml, and then one of them: `- numpy`, or `- libblas=*=*mkl`.
_DEPENDENCIES = r"""
    ^ [ ]{0,8} dependencies: \n (?= (?P<indent> [ ]{0,12} ) - ) (?: [ ]{0,20} [-\#] .* \n? )+
"""
_DEPENDENCY = rf"""
    ^ (?P<indent> [ ]{{0,12}} ) - [ ] (?: [\w-]{{1,40}} :: )?
    (?P<name> {NAME} ) [ ]? (?P<value> [\w.*,<>=!| ]{{0,120}} ) (?: \# .* )? $
"""

# NumPy: 2.4.2 (from conda-forge, with MKL)
_ASIDE = rf"""
    (?P<name> {NAME} ) (?: [ ] [Vv]ersion )? :? [ ] (?P<version> {VERSION} )
    [ ] \( (?: from [ ] | via [ ] )? (?: conda | [Aa]naconda ) (?P<rest> [^)\n]{{0,60}} )
"""

_PYTHON_BUILD = re.compile(r"py[\dh_]")
# py3.8_cuda11.3_cudnn8.3.2_0
_CUDA_BUILD = re.compile(r"cuda(?P<major>\d{1,2})\.?(?P<minor>\d)")


def read(report: Report) -> Iterator[Fact]:
    rows = list(report.find(_LIST_ROW))
    for row in (*rows, *report.find(_YAML_ENTRY)):
        if re.fullmatch(VERSION, row["version"]):
            yield from _facts_of(report, row)

    # A bare build number also fits a row of any table of numbers.
    if not all(row["number"] for row in rows):
        for row in rows:
            if row["build"] != _FROM_PIP:
                yield from _as_conda(report, row, row["name"], f"{row['version']}={row['build']}")
    for section in report.find(_DEPENDENCIES):
        yield from _dependencies(report, section)
    for aside in report.find(_ASIDE):
        yield report.fact("conda", names().on_pypi(aside["name"]), aside, Weight.PROSE)
        yield from _as_conda(report, aside, aside["name"], aside["version"], Weight.PROSE)
        for word in re.findall(r"\w+", aside["rest"].lower()):
            for name, value in names().conda_variants.get(word, {}).items():
                yield from _as_conda(report, aside, name, value, Weight.PROSE)


def _as_conda(
    report: Report, found: re.Match[str], name: str, value: str, weight: Weight = Weight.TOOL
) -> Iterator[Fact]:
    with suppress(ValueError):  # Python itself, or no package at all
        yield report.fact(Axis.for_conda(name).key, clean_conda_value(value), found, weight)


def _dependencies(report: Report, section: re.Match[str]) -> Iterator[Fact]:
    entries = list(report.find(_DEPENDENCY, *section.span()))
    is_condas = "channels:" in report.text or any(one["name"] == "python" for one in entries)
    for entry in entries:
        if is_condas and entry["indent"] == section["indent"]:
            value = entry["value"].strip() or "*"
            if re.fullmatch(r"=[\w.]+", value):  # to conda, `=1.21` is any 1.21
                value += ".*"
            yield from _as_conda(report, entry, entry["name"], re.sub(r"^=(?!=)", "", value))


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
