"""An imported case's files. A report's text enters `case.yaml` only as a value."""

from __future__ import annotations

import io
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.scalarint import HexCapsInt
from ruamel.yaml.scalarstring import LiteralScalarString

from harness.intake.candidate import Choice
from harness.intake.environments.base import Base
from harness.intake.extract.contents import Reading
from harness.intake.report.blocks.block import Label
from harness.intake.report.blocks.labels import DENIAL
from harness.intake.scripts.experiment import Experiment
from harness.intake.write.differences import SYSTEMS, differences, name_of
from harness.intake.write.notes import notes
from harness.model.case.conda_spec import parse_conda_spec
from harness.model.case.definition import CASE_FILE, DEFAULT_SCRIPT, Case
from harness.model.case.symptom import Symptom
from harness.model.text.display import one_line, plain
from harness.model.text.source import parse, unbound
from harness.record import replace
from harness.system.files import write_tree
from harness.workspace.cases.reader import read_case

HANG_SECONDS = 60

# A larger code is a Windows status, which people know in hexadecimal: 0xC0000005.
_LARGEST_POSIX_EXIT_CODE = 255
_WORKAROUND = "workaround.py"
_ENVIRONMENT = "environment.yml"
_MOST_INLINE = 12  # conda packages in `base`; more would swamp the case and its tables
_LINES_OF_AFTERTHOUGHT = 3

_COMMENTS = {
    "trusted": "a stranger's code: it runs only in a sandbox",
    "draft": "remove this line when it has a symptom, and a script that runs",
    "repeat": "the symptom shows only some of the time",
    "constraints": "the rest of the reporter's list: these apply only if the package is installed",
}


def case_files(reading: Reading, choice: Choice) -> dict[str, str]:
    """The new case's files, by name."""
    experiment, base = choice.candidate.experiment, choice.candidate.base
    files = dict(experiment.files)
    if experiment.script:
        files[DEFAULT_SCRIPT if parse(experiment.code) else "script.txt"] = experiment.code
    if workaround := _workaround(reading, experiment):
        files[_WORKAROUND] = workaround
    if _has_environment_file(base):
        files[_ENVIRONMENT] = _as_yaml(_environment(base))
    document = _case(reading, choice, has_workaround=_WORKAROUND in files)
    return {CASE_FILE: _as_yaml(document), **files}


def as_case(files: Mapping[str, str], name: str) -> Case:
    """The case that these files would be, once written."""
    with tempfile.TemporaryDirectory() as folder:
        write_tree(Path(folder), {path: text.encode() for path, text in files.items()})
        return replace(read_case(Path(folder, CASE_FILE), name), folder=Path.cwd())


def _workaround(reading: Reading, experiment: Experiment) -> str | None:
    """The report's own, unless the words before or after it say that it fails."""
    if not experiment.script or experiment.command:
        return None
    for block in reading.blocks:
        is_whole = block.is_python and not block.is_inline and unbound(block.text) == set()
        after = reading.report.lines[block.end : block.end + _LINES_OF_AFTERTHOUGHT]
        is_denied = DENIAL.search(" ".join([block.lead, *after]))
        if block.label is Label.WORKAROUND and is_whole and not is_denied:
            return block.text
    return None


def _case(reading: Reading, choice: Choice, *, has_workaround: bool) -> CommentedMap:
    candidate = choice.candidate
    experiment, base = candidate.experiment, candidate.base
    symptom = experiment.symptom
    matrix = list(_blocks(reading, choice))
    if has_workaround:
        matrix.append(
            {"name": "the report's workaround", "role": "workaround", "script": _WORKAROUND}
        )
    story = "\n".join(notes(reading, choice)).strip()
    document = {
        "title": reading.title,
        "source": reading.report.source,
        "trusted": False,
        "draft": None if experiment.is_runnable else True,
        "command": _on_one_line(experiment.command) or None,
        "timeout": HANG_SECONDS if symptom and symptom.hang else candidate.timeout,
        "repeat": candidate.repeat if candidate.repeat > 1 else None,
        "symptom": symptom and _sign(symptom),
        "healthy": (symptom and list(map(_sign, experiment.healthy))) or None,
        "subject": base.from_conda.get(base.subject or "", base.subject) if base.conda else None,
        "base": _base(base, experiment.env),
        "matrix": matrix,
        "differs_from_report": list(differences(reading, base)) or None,
        "constraints": base.constraints or None,
        "notes": LiteralScalarString(f"{story}\n") if story else None,
    }
    return _commented(document, _COMMENTS)


def _sign(symptom: Symptom) -> dict[str, object]:
    keys = symptom.as_keys()
    if (symptom.exit_code or 0) > _LARGEST_POSIX_EXIT_CODE:
        keys["exit_code"] = HexCapsInt(symptom.exit_code)
    return keys


def _base(base: Base, env: Mapping[str, str]) -> CommentedMap:
    packages = {name: one for name, one in base.packages.items() if name not in base.from_conda}
    if not _has_environment_file(base):
        packages |= base.beside_conda
    axes = {
        "platform": base.platform,
        "python": base.python,
        "as_of": base.as_of,
        "env": dict(env) or None,
        "requirements": _ENVIRONMENT if _has_environment_file(base) else None,
        "conda": _inline_conda(base) or None,
        "packages": _commented(packages, base.comments),
    }
    return _commented(axes, base.comments)


def _has_environment_file(base: Base) -> bool:
    return len(base.conda) + len(base.beside_conda) > _MOST_INLINE


def _inline_conda(base: Base) -> dict[str, str]:
    if _has_environment_file(base):
        return {name: base.conda[name] for name in base.from_conda.values()}
    return base.conda


def _environment(base: Base) -> dict[str, object]:
    dependencies: list[object] = [
        parse_conda_spec(value).match_spec(name) for name, value in base.conda.items()
    ]
    if base.beside_conda:
        dependencies.append({"pip": [f"{name}=={one}" for name, one in base.beside_conda.items()]})
    return {"dependencies": dependencies}


def _blocks(reading: Reading, choice: Choice) -> Iterator[dict[str, object]]:
    """The case's matrix."""
    base = choice.candidate.base
    yield {"name": name_of(reading, base)}
    reported = reading.value("platform")
    if reported and base.platform != reported:
        yield {"name": f"on {SYSTEMS[reported]}, the reporter's system", "platform": reported}
    elif reported == "macos":
        yield {"name": "on Linux", "platform": "linux"}
    if base.conda:
        yield _pypi_block(base)
    if not choice.reproduced:
        yield from _other_guesses(reading, base)
    if base.packages:
        yield {"name": "the newest release", "subject": "latest"}


def _pypi_block(base: Base) -> dict[str, object]:
    """If this one passes where conda's fails, that is the finding."""
    block: dict[str, object] = {"name": "with PyPI's wheels"}
    if _has_environment_file(base):
        block["requirements"] = None
    if inline := _inline_conda(base):
        block["conda"] = dict.fromkeys(inline)
    if base.from_conda:
        block["packages"] = {name: base.packages[name] for name in base.from_conda}
    return block


def _other_guesses(reading: Reading, base: Base) -> Iterator[dict[str, object]]:
    """Blocks for what the report leaves open, where no run has settled it."""
    for name, fitting in base.inferred.items():
        if name in base.packages and base.packages[name] not in fitting:
            yield {
                "name": f"with the {name} that the traceback fits",
                "packages": {name: fitting[-1]},
            }
    is_dated_by_guess = base.as_of not in (None, "today") and not reading.day
    if is_dated_by_guess and not base.constraints:
        yield {"name": "with today's dependencies", "as_of": "today"}


def _commented(values: Mapping[str, object], comments: Mapping[str, str]) -> CommentedMap:
    """Those of the values that are set, each with its comment."""
    mapping = CommentedMap({key: value for key, value in values.items() if value is not None})
    for key in mapping.keys() & comments.keys():
        mapping.yaml_add_eol_comment(one_line(plain(comments[key])), key, column=0)
    return mapping


def _on_one_line(words: Sequence[str]) -> CommentedSeq:
    sequence = CommentedSeq(words)
    sequence.fa.set_flow_style()
    return sequence


def _as_yaml(document: object) -> str:
    """By ruamel.yaml, since PyYAML cannot write comments."""
    writer = YAML()
    writer.width = sys.maxsize
    writer.indent(mapping=2, sequence=4, offset=2)
    writer.representer.add_representer(
        type(None), lambda self, _: self.represent_scalar("tag:yaml.org,2002:null", "null")
    )
    text = io.StringIO()
    writer.dump(document, text)
    return text.getvalue()
