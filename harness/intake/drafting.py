"""Writing an imported case's files. A report's text enters them only as quoted values."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import asdict

from harness.intake.matching import Base
from harness.intake.reading import Reading
from harness.intake.report import Weight

HANG_SECONDS = 60


def _quoted(text: str) -> str:
    if re.fullmatch(r"[A-Za-z0-9][\w.+-]*", text, re.ASCII) and text.lower() != "null":
        return text
    return "'" + text.replace("'", "''") + "'" if text.isprintable() else json.dumps(text)


def _spelt(value: str | int) -> str:
    if isinstance(value, str):
        return _quoted(value)
    return "true" if value is True else f"0x{value:X}" if value > 255 else str(value)


def symptom_of(reading: Reading) -> dict[str, str | int]:
    found = asdict(reading.sighting.symptom) if reading.sighting else {}
    return {key: value for key, value in found.items() if value is not None}


def differences(reading: Reading, base: Base) -> Iterator[str]:
    yield from base.differs
    for name, version in base.packages.items():
        said = reading.packages.get(name) or next(iter(base.inferred.get(name, [])[-1:]), None)
        if "nearest" in base.comments.get(name, ""):
            yield f"{name} {version}, {base.comments[name]}"
        elif name in reading.packages and said != version:
            yield f"PyPI's {name} {version}, where the reporter had the build {said}"
    if unsaid := [
        name
        for name in base.packages
        if name not in reading.packages and "nearest" not in base.comments.get(name, "")
    ]:
        yield f"the report names no version of {', '.join(unsaid)}"
    if conda := sorted(
        {fact.value for fact in reading.facts if fact.what == "conda"} & set(base.packages)
    ):
        yield f"PyPI's {', '.join(conda)}, where the reporter had conda's build"
    cuda = reading.value("cuda")
    if cuda or reading.value("gpu") or any(name.endswith("-gpu") for name in reading.needed):
        yield "no GPU, where the reporter had " + (
            f"CUDA {cuda}; on a machine with one, add cuda={cuda}" if cuda else "one"
        )


def _base_lines(reading: Reading, base: Base) -> Iterator[str]:
    def line(indent: int, key: str, value: str) -> str:
        return f"{' ' * indent}{key}: {_quoted(value)}" + (
            f"  # {base.comments[key]}" if key in base.comments else ""
        )

    axes = {"platform": reading.value("platform"), "python": base.python, "as_of": base.as_of}
    yield "base:"
    yield from (line(2, key, value) for key, value in axes.items() if value)
    yield "  packages:" if base.packages else "  packages: {}"
    yield from (line(4, name, version) for name, version in base.packages.items())


def _case_lines(reading: Reading, base: Base) -> Iterator[str]:
    script, symptom = reading.script, symptom_of(reading)
    yield f"title: {_quoted(reading.title)}"
    if reading.report.source:
        yield f"source: {_quoted(reading.report.source)}"
    yield "trusted: false  # a stranger's code: it runs only in a sandbox"
    if not script or script.flaw:
        yield "draft: true  # remove this line when repro.py runs"
    if symptom:
        yield from [f"timeout: {HANG_SECONDS}"] if "hang" in symptom else []
        yield "symptom:"
    yield from (f"  {key}: {_spelt(value)}" for key, value in symptom.items())
    yield from _base_lines(reading, base)
    yield from ("matrix:", "  - name: as reported")
    if base.packages:
        yield from ("  - name: the newest release", "    subject: latest")
    if reading.value("platform") == "macos":
        yield from ("  - name: on Linux", "    platform: linux")
    worked = (
        fact
        for fact in reading.facts
        if fact.weight == Weight.WORKED and fact.package in base.packages
    )
    for name, version in dict.fromkeys((fact.package, fact.value) for fact in worked):
        yield f"# The report also names {name} {version}, but not as the failing version."
    if differs := list(differences(reading, base)):
        yield from ("differs_from_report:", *(f"  - {_quoted(text)}" for text in differs))
    if base.constraints:
        yield (
            "constraints:  # the rest of the reporter's list: "
            "these apply only if the package gets installed"
        )
        yield from (f"  {name}: {_quoted(version)}" for name, version in base.constraints.items())


def case_files(reading: Reading, base: Base) -> dict[str, str]:
    files = {"case.yaml": "\n".join(_case_lines(reading, base)) + "\n"}
    if script := reading.script:
        files["repro.py" if script.is_python else "script.txt"] = script.text
    return files
