"""A script with no case: its PEP 723 header is the base, and `--symptom` gives the symptom."""

from __future__ import annotations

import difflib
import re
import tempfile
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from pydantic import ValidationError

from harness.errors import BadInput, suggest
from harness.model.case.axis import SETTINGS, SUBJECT, Axis, Kind
from harness.model.case.definition import CASE_FILE, DEFAULT_SCRIPT, Case
from harness.model.case.values import clean_value
from harness.record import replace
from harness.system.http import local_path
from harness.workspace.arguments import parse_axes
from harness.workspace.cases.reader import read_case
from harness.workspace.cases.schema import SymptomShape
from harness.workspace.cases.script_header import Header, read_header
from harness.workspace.text import decode

Pairs = Sequence[tuple[str, str]]
Table = dict[str, Any]

_KEYS_WITH_ONE_VALUE = sorted(set(SymptomShape.model_fields) - {"slower"})
_REQUIREMENTS = "requirements.txt"
_CONSTRAINTS = "constraints.txt"
_AS_ALIKE_AS_A_TYPO = 0.85


def is_script(word: str) -> bool:
    return word.endswith(".py") and Path(word).is_file()


def read_script(path: Path, pairs: Pairs = (), symptom: Sequence[str] = ()) -> Case:
    """The case that a bare script stands for.

    `pairs` are the command's axes. The packages among them need not be in the header.
    """
    return script_case(path.read_bytes(), path, path.name, pairs, _symptom_key(symptom))


def script_case(data: bytes, path: Path, name: str, pairs: Pairs, keys: Table) -> Case:
    """The case of a script that came from `path`, and runs as `name`, with further `keys`."""
    files = _files(data, name, _document(data, path, pairs, keys))
    with tempfile.TemporaryDirectory() as folder:
        for file, content in files.items():
            Path(folder, file).write_bytes(content)
        try:
            case = read_case(Path(folder, CASE_FILE), name)
        except BadInput as error:
            said = re.sub(rf"{re.escape(folder)}\S*", lambda _: f"{path}:", str(error))
            raise BadInput(said) from None
    return replace(case, folder=Path.cwd(), also_named=tuple(packages_among(pairs)))


def as_case_files(path: Path, pairs: Pairs, symptom: Sequence[str]) -> dict[str, bytes]:
    """The files of the case that `repro keep` makes of a bare script.

    An axis with one value goes into the base, and one with several into the matrix.
    """
    document = _document(path.read_bytes(), path, pairs, _symptom_key(symptom))
    block: Table = {}
    named = read_script(path, pairs, symptom).packages
    for key, values in parse_axes(pairs, named).items():
        if len(values) == 1 and ".." not in (values[0] or "").rpartition("/")[2]:
            _put(document["base"], key, values[0])
        else:
            _put(block, key, list(values))
    if block:
        document["matrix"] = [block]
    return _files(path.read_bytes(), DEFAULT_SCRIPT, document)


def _put(axes: Table, key: str, value: object) -> None:
    axis = Axis.parse(key)
    if axis.kind is Kind.SETTING:
        axes[key] = value
    else:
        axes.setdefault(axis.kind.value.removesuffix("."), {})[axis.name + axis.extras] = value


def _files(data: bytes, script: str, document: Table) -> dict[str, bytes]:
    files = {script: data}
    document = dict(document)
    for name, lines in document.pop("lists").items():
        files[name] = "".join(f"{line}\n" for line in lines).encode()
    if _REQUIREMENTS in files:
        document["requirements"] = _REQUIREMENTS
    if script != DEFAULT_SCRIPT:
        document["script"] = script
    files[CASE_FILE] = yaml.safe_dump(document, sort_keys=False, allow_unicode=True).encode()
    return files


def _document(data: bytes, path: Path, pairs: Pairs, keys: Table) -> Table:
    """What the case file would say. `lists` has the lines of the files beside it, by name."""
    text = script_text(data, path)
    docstring = re.search(r'\A(?:#.*\n|\n)*"""\s*(?P<line>[^\n"]+)', text)
    document: Table = {"title": docstring["line"].strip() if docstring else path.name}
    if subject := next(iter(packages_among(pairs)), None):
        document["subject"] = subject
    header = read_header(text, path)
    try:
        document["base"], document["lists"] = _base(header)
    except ValueError as error:
        raise BadInput(f"{path}: in the script's header: {error}") from None
    if header.requirements and not header.as_of and not subject:
        document["base"]["as_of"] = "today"  # as with `uv run`. A package's axis brings its own day
    return document | keys


def script_text(data: bytes, path: Path) -> str:
    try:
        return decode(data)
    except ValueError as error:
        raise BadInput(f"{path}: {error}") from None


def packages_among(pairs: Pairs) -> list[str]:
    """Any name is taken for a package's, unless it looks like a misspelt setting."""
    names = []
    for name, _ in pairs:
        axis = Axis.parse(name)
        setting = name.lower().replace("-", "_")
        alike = difflib.get_close_matches(setting, (*SETTINGS, SUBJECT), 1, _AS_ALIKE_AS_A_TYPO)
        if axis.is_package or (axis.kind is Kind.SETTING and not alike):
            with suppress(ValueError):  # the planner says what is wrong with it
                names.append(Axis.for_package(axis.label).name)
    return names


def _symptom_key(words: Sequence[str]) -> Table:
    return {"symptom": symptom_entry(words, "--symptom")} if words else {}


def symptom_entry(words: Sequence[str], flag: str) -> dict[str, str]:
    """Together the words make one entry, all of whose keys must hold."""
    entry = {}
    for word in words:
        key, equals, value = word.partition("=")
        if key not in _KEYS_WITH_ONE_VALUE or key in entry:
            hint = "Give it once." if key in entry else suggest(key, _KEYS_WITH_ONE_VALUE)
            raise BadInput(f"{flag} {word}: it takes KEY=VALUE. {hint}")
        if not equals and key != "hang":
            raise BadInput(f"{flag} {word}: it has no value. Write {key}=VALUE.")
        entry[key] = value if equals else "true"
    try:
        SymptomShape.model_validate(entry)
    except ValidationError as error:
        problem = error.errors()[0]["msg"].removeprefix("Value error, ")
        raise BadInput(f"{flag} {' '.join(words)}: {problem}") from None
    return entry


def _base(header: Header) -> tuple[Table, dict[str, list[str]]]:
    """A `base` has no place for a marker, a second line or a constraint, so files hold those."""
    settings = {"python": header.python, "as_of": header.as_of}
    base: Table = {key: value for key, value in settings.items() if value}
    names = Counter(
        canonicalize_name(one.name) for one in (*header.requirements, *header.constraints)
    )
    lines = []
    for requirement in header.requirements:
        if requirement.marker or names[canonicalize_name(requirement.name)] > 1:
            lines.append(str(requirement))
        else:
            axis = Axis.for_package(f"{requirement.name}[{','.join(requirement.extras)}]")
            _put(base, axis.key, clean_value(axis.key, value_of(requirement)))
    lists = {_CONSTRAINTS: list(map(str, header.constraints)), _REQUIREMENTS: lines}
    if header.constraints:
        lines.append(f"-c {_CONSTRAINTS}")
    return base, {name: some for name, some in lists.items() if some}


def value_of(requirement: Requirement) -> str:
    if requirement.url:
        return str(local_path(requirement.url) or requirement.url)
    return re.sub(r"^==(?=\d[^,]*$)", "", str(requirement.specifier)) or "*"
