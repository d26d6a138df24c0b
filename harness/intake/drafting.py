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

# 1.7.1+cu110: a value that YAML reads back unchanged without quotes.
_PLAIN_VALUE = re.compile(r"[A-Za-z0-9][\w.+-]*", re.ASCII)
# A larger code is a Windows status, which people know in hexadecimal: 0xC0000005.
_LARGEST_POSIX_EXIT_CODE = 255


def case_files(reading: Reading, base: Base) -> dict[str, str]:
    """The new case's files, by name."""
    files = {"case.yaml": "\n".join(_case_lines(reading, base)) + "\n"}
    script = reading.script
    if script:
        name = "repro.py" if script.is_python else "script.txt"
        files[name] = script.text
    return files


def symptom_of(reading: Reading) -> dict[str, str | int]:
    """The keys and values of the case's `symptom`. Empty if the report shows none."""
    if not reading.sighting:
        return {}
    fields = asdict(reading.sighting.symptom)
    return {key: value for key, value in fields.items() if value is not None}


def differences(reading: Reading, base: Base) -> Iterator[str]:
    """A sentence for each way in which the case's base is not what the reporter had."""
    yield from base.differs
    yield from _version_differences(reading, base)
    yield from _conda_differences(reading, base)
    yield from _gpu_differences(reading)


def _version_differences(reading: Reading, base: Base) -> Iterator[str]:
    unversioned = []
    for name, version in base.packages.items():
        comment = base.comments.get(name, "")
        reported = reading.packages.get(name)
        if "nearest" in comment:  # the index lacks the reported version
            yield f"{name} {version}, {comment}"
        elif reported is None:
            unversioned.append(name)
        elif reported != version:
            yield f"PyPI's {name} {version}, where the reporter had the build {reported}"
    if unversioned:
        yield f"the report names no version of {', '.join(unversioned)}"


def _conda_differences(reading: Reading, base: Base) -> Iterator[str]:
    from_conda = set()
    for fact in reading.facts:
        if fact.what == "conda" and fact.value in base.packages:
            from_conda.add(fact.value)
    if from_conda:
        listed = ", ".join(sorted(from_conda))
        yield f"PyPI's {listed}, where the reporter had conda's build"


def _gpu_differences(reading: Reading) -> Iterator[str]:
    cuda = reading.value("cuda")
    if cuda:
        advice = f"on a machine with one, add cuda={cuda}"
        yield f"no GPU, where the reporter had CUDA {cuda}; {advice}"
        return
    needs_gpu_package = any(name.endswith("-gpu") for name in reading.needed)
    if reading.value("gpu") or needs_gpu_package:
        yield "no GPU, where the reporter had one"


def _case_lines(reading: Reading, base: Base) -> Iterator[str]:
    """The lines of `case.yaml`. They are not dumped by PyYAML, which cannot write comments."""
    yield from _head_lines(reading)
    yield from _symptom_lines(reading)
    yield from _base_lines(reading, base)
    yield from _matrix_lines(reading, base)
    yield from _other_version_comments(reading, base)
    yield from _difference_lines(reading, base)
    yield from _constraint_lines(base)


def _head_lines(reading: Reading) -> Iterator[str]:
    yield f"title: {_quoted(reading.title)}"
    if reading.report.source:
        yield f"source: {_quoted(reading.report.source)}"
    yield "trusted: false  # a stranger's code: it runs only in a sandbox"
    if not reading.has_runnable_script:
        yield "draft: true  # remove this line when repro.py runs"


def _symptom_lines(reading: Reading) -> Iterator[str]:
    symptom = symptom_of(reading)
    if not symptom:
        return
    if "hang" in symptom:
        yield f"timeout: {HANG_SECONDS}"
    yield "symptom:"
    for key, value in symptom.items():
        yield f"  {key}: {_symptom_value(value)}"


def _base_lines(reading: Reading, base: Base) -> Iterator[str]:
    settings = {
        "platform": reading.value("platform"),
        "python": base.python,
        "as_of": base.as_of,
    }
    yield "base:"
    for key, value in settings.items():
        if value:
            yield f"  {_commented_entry(key, value, base)}"

    if not base.packages:
        yield "  packages: {}"
        return
    yield "  packages:"
    for name, version in base.packages.items():
        yield f"    {_commented_entry(name, version, base)}"


def _commented_entry(key: str, value: str, base: Base) -> str:
    entry = f"{key}: {_quoted(value)}"
    if key in base.comments:
        entry += f"  # {base.comments[key]}"
    return entry


def _matrix_lines(reading: Reading, base: Base) -> Iterator[str]:
    yield "matrix:"
    yield "  - name: as reported"
    if base.packages:
        yield "  - name: the newest release"
        yield "    subject: latest"
    if reading.value("platform") == "macos":
        yield "  - name: on Linux"
        yield "    platform: linux"


def _other_version_comments(reading: Reading, base: Base) -> Iterator[str]:
    seen = set()
    for fact in reading.facts:
        if fact.weight != Weight.WORKED or fact.package not in base.packages:
            continue
        release = f"{fact.package} {fact.value}"
        if release not in seen:
            seen.add(release)
            yield f"# The report also names {release}, but not as the failing version."


def _difference_lines(reading: Reading, base: Base) -> Iterator[str]:
    sentences = list(differences(reading, base))
    if sentences:
        yield "differs_from_report:"
    for sentence in sentences:
        yield f"  - {_quoted(sentence)}"


def _constraint_lines(base: Base) -> Iterator[str]:
    if not base.constraints:
        return
    comment = "the rest of the reporter's list: these apply only if the package gets installed"
    yield f"constraints:  # {comment}"
    for name, version in base.constraints.items():
        yield f"  {name}: {_quoted(version)}"


def _symptom_value(value: str | int) -> str:
    if isinstance(value, str):
        return _quoted(value)
    if value is True:
        return "true"
    if value > _LARGEST_POSIX_EXIT_CODE:
        return f"0x{value:X}"
    return str(value)


def _quoted(text: str) -> str:
    """Any text as one YAML value on one line, in the lightest quotes that will do."""
    if _PLAIN_VALUE.fullmatch(text) and text.lower() != "null":
        return text
    if text.isprintable():
        escaped = text.replace("'", "''")
        return f"'{escaped}'"
    # Only double quotes can hold escapes, and YAML's include JSON's.
    return json.dumps(text)
