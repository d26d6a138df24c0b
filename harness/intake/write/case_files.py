"""Writing an imported case's files. A report's text enters them only as quoted values."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping, Sequence

import msgspec

from harness.intake.candidate import Choice
from harness.intake.environments.base import Base
from harness.intake.extract.contents import Reading
from harness.intake.report.blocks.block import Label
from harness.intake.scripts.experiment import Experiment
from harness.intake.write.differences import SYSTEMS, differences, name_of
from harness.intake.write.notes import notes
from harness.model.case.axis import Axis
from harness.model.case.conda_spec import parse_conda_spec
from harness.model.case.definition import CASE_FILE, DEFAULT_SCRIPT
from harness.model.case.package_spec import as_version
from harness.model.case.symptom import Symptom
from harness.model.text.source import parse, unbound

HANG_SECONDS = 60

# 1.7.1+cu110: a value that YAML reads back unchanged without quotes.
_PLAIN_VALUE = re.compile(r"[A-Za-z0-9][\w.+-]*", re.ASCII)
# A larger code is a Windows status, which people know in hexadecimal: 0xC0000005.
_LARGEST_POSIX_EXIT_CODE = 255
_WORKAROUND = "workaround.py"
_ENVIRONMENT = "environment.yml"
_MOST_INLINE = 12  # conda packages in `base`; more would swamp the case and its tables


def case_files(reading: Reading, choice: Choice) -> dict[str, str]:
    """The new case's files, by name."""
    experiment = choice.candidate.experiment
    files = dict(experiment.files)
    if experiment.script:
        files[DEFAULT_SCRIPT if parse(experiment.code) else "script.txt"] = experiment.code
    if workaround := _workaround(reading, experiment):
        files[_WORKAROUND] = workaround
    if _has_environment_file(choice.candidate.base):
        files[_ENVIRONMENT] = "\n".join(_environment_lines(choice.candidate.base)) + "\n"
    lines = _case_lines(reading, choice, has_workaround=_WORKAROUND in files)
    return {CASE_FILE: "\n".join(lines) + "\n", **files}


def keys_of(symptom: Symptom) -> dict[str, object]:
    """As a case file has them."""
    keys = {
        key: value for key, value in msgspec.structs.asdict(symptom).items() if value is not None
    }
    if slower := symptom.slower:
        ((key, value),) = slower.than
        axis = Axis.parse(key)
        than = {"packages" if axis.is_package else "env": {axis.name: value}}
        keys["slower"] = {"than": than, "by": slower.by}
    return keys


def _workaround(reading: Reading, experiment: Experiment) -> str | None:
    if not experiment.script or experiment.command:
        return None
    for block in reading.blocks:
        is_whole = block.is_python and not block.is_inline and unbound(block.text) == set()
        if block.label is Label.WORKAROUND and is_whole:
            return block.text
    return None


def _case_lines(reading: Reading, choice: Choice, *, has_workaround: bool) -> Iterator[str]:
    """The lines of `case.yaml`. They are not dumped by PyYAML, which cannot write comments."""
    candidate = choice.candidate
    experiment, base = candidate.experiment, candidate.base
    yield f"title: {_quoted(reading.title)}"
    if reading.report.source:
        yield f"source: {_quoted(reading.report.source)}"
    yield "trusted: false  # a stranger's code: it runs only in a sandbox"
    if not experiment.is_runnable:
        yield "draft: true  # remove this line when it has a symptom, and a script that runs"
    if experiment.command:
        yield f"command: {_flow(experiment.command)}"
    is_hang = experiment.symptom and experiment.symptom.hang
    if timeout := HANG_SECONDS if is_hang else candidate.timeout:
        yield f"timeout: {timeout}"
    if candidate.repeat > 1:
        yield f"repeat: {candidate.repeat}  # the symptom shows only some of the time"
    yield from _symptom_lines(experiment)
    if base.conda and base.subject:
        yield f"subject: {base.from_conda.get(base.subject, base.subject)}"
    yield from _base_lines(base, experiment.env)
    yield from _matrix_lines(reading, choice)
    if has_workaround:
        yield "  - name: the report's workaround"
        yield "    role: workaround"
        yield f"    script: {_WORKAROUND}"
    yield from _difference_lines(reading, base)
    yield from _constraint_lines(base)
    if story := list(notes(reading, choice)):
        yield "notes: |"
        yield from (f"  {line}".rstrip() for line in story)


def _symptom_lines(experiment: Experiment) -> Iterator[str]:
    if not experiment.symptom:
        return
    yield "symptom:"
    for key, value in keys_of(experiment.symptom).items():
        yield f"  {key}: {_flow(value)}"
    if experiment.healthy:
        yield "healthy:"
    for sign in experiment.healthy:
        yield f"  - {_flow(keys_of(sign))}"


def _base_lines(base: Base, env: Mapping[str, str]) -> Iterator[str]:
    yield "base:"
    for key, value in (("platform", base.platform), ("python", base.python), ("as_of", base.as_of)):
        if value:
            yield f"  {_commented_entry(key, value, base)}"
    if env:
        yield f"  env: {_flow(env)}"
    packages = {name: one for name, one in base.packages.items() if name not in base.from_conda}
    if _has_environment_file(base):
        yield f"  requirements: {_ENVIRONMENT}"
    else:
        packages |= base.beside_conda
    if inline := _inline_conda(base):
        yield "  conda:"
        yield from (f"    {name}: {_quoted(value)}" for name, value in inline.items())
    yield "  packages:" if packages else "  packages: {}"
    for name, version in packages.items():
        yield f"    {_commented_entry(name, version, base)}"


def _has_environment_file(base: Base) -> bool:
    return len(base.conda) + len(base.beside_conda) > _MOST_INLINE


def _inline_conda(base: Base) -> dict[str, str]:
    if _has_environment_file(base):
        return {name: base.conda[name] for name in base.from_conda.values()}
    return base.conda


def _environment_lines(base: Base) -> Iterator[str]:
    yield "dependencies:"
    for name, value in base.conda.items():
        yield f"  - {_quoted(parse_conda_spec(value).match_spec(name))}"
    if base.beside_conda:
        yield "  - pip:"
    for name, version in base.beside_conda.items():
        yield f"    - {name}=={version}"


def _pypi_block_lines(base: Base) -> Iterator[str]:
    """If this one passes where conda's fails, that is the finding."""
    yield "  - name: with PyPI's wheels"
    if _has_environment_file(base):
        yield "    requirements: null"
    if inline := _inline_conda(base):
        yield f"    conda: {_flow(dict.fromkeys(inline))}"
    if base.from_conda:
        yield f"    packages: {_flow({name: base.packages[name] for name in base.from_conda})}"


def _commented_entry(key: str, value: str, base: Base) -> str:
    entry = f"{key}: {_quoted(value)}"
    if key in base.comments:
        entry += f"  # {base.comments[key]}"
    return entry


def _matrix_lines(reading: Reading, choice: Choice) -> Iterator[str]:
    base = choice.candidate.base
    yield "matrix:"
    yield f"  - name: {_quoted(name_of(reading, base))}"
    reported = reading.value("platform")
    if reported and base.platform != reported:
        yield f"  - name: on {SYSTEMS[reported]}, the reporter's system"
        yield f"    platform: {reported}"
    elif reported == "macos":
        yield "  - name: on Linux"
        yield "    platform: linux"
    if base.conda:
        yield from _pypi_block_lines(base)
    if not choice.reproduced:
        yield from _other_guesses(reading, base)
    for name in base.packages:
        for version in list(filter(as_version, reading.other_versions(name, worked=True)))[:1]:
            yield f"# The report also names {name} {version}, but not as the failing version."
    if base.packages:
        yield "  - name: the newest release"
        yield "    subject: latest"


def _other_guesses(reading: Reading, base: Base) -> Iterator[str]:
    """Blocks for what the report leaves open, where no run has settled it."""
    for name, fitting in base.inferred.items():
        if name in base.packages and base.packages[name] not in fitting:
            yield f"  - name: with the {name} that the traceback fits"
            yield f"    packages: {_flow({name: fitting[-1]})}"
    is_dated_by_guess = base.as_of not in (None, "today") and not reading.day
    if is_dated_by_guess and not base.constraints:
        yield "  - name: with today's dependencies"
        yield "    as_of: today"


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


def _flow(value: object) -> str:
    """Any value as YAML on one line."""
    if isinstance(value, str):
        return _quoted(value)
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key}: {_flow(one)}" for key, one in value.items()) + "}"
    if isinstance(value, Sequence):
        return "[" + ", ".join(map(_flow, value)) + "]"
    if isinstance(value, int) and value > _LARGEST_POSIX_EXIT_CODE:
        return f"0x{value:X}"
    return json.dumps(value)


def _quoted(text: str) -> str:
    """Any text as one YAML value on one line, in the lightest quotes that will do."""
    if _PLAIN_VALUE.fullmatch(text) and text.lower() != "null":
        return text
    if text.isprintable():
        escaped = text.replace("'", "''")
        return f"'{escaped}'"
    # Only double quotes can hold escapes, and YAML's include JSON's.
    return json.dumps(text)
