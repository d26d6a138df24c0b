"""Case and matrix files, read into the model."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from harness.errors import BadInput, suggest
from harness.model.case.axis import (
    LEFT_OUT,
    SETTINGS,
    SUBJECT,
    Axis,
    conda_of,
    package_key,
    package_names,
    packages_of,
    stored_value,
)
from harness.model.case.conda_spec import DEFAULT_CHANNEL
from harness.model.case.definition import CASE_FILE, Block, Case, Download, Expectation, Matrix
from harness.model.case.hosts import Host
from harness.model.case.package_spec import parse_package_spec, split_range
from harness.model.case.requirements import Requirements
from harness.model.case.selector import Selector, clean_test
from harness.model.case.symptom import Slower, Symptom
from harness.model.case.values import clean_value, inner_path, names_local_path
from harness.model.results.outputs import recording_output
from harness.model.text.redaction import redact
from harness.record import replace
from harness.system.files import near
from harness.workspace.cases.document import Document, Place
from harness.workspace.cases.folder import read_folder
from harness.workspace.cases.schema import (
    AxesShape,
    CaseShape,
    MatrixShape,
    SlowerShape,
    SymptomShape,
)
from harness.workspace.cases.scripts import with_runnable_scripts
from harness.workspace.cases.validate import validate
from harness.workspace.requirements import read_requirements

Choices = dict[str, tuple[str | None, ...]]
# Takes an axis key and a value as typed. Gives the value as stored, or raises ValueError.
Cleaner = Callable[[str, str], str]


@contextmanager
def _at(document: Document, *place: str | int) -> Iterator[None]:
    """Turns a ValueError into BadInput that names the file and line of `place`."""
    try:
        yield
    except ValueError as error:
        raise BadInput(f"{document.where(place)}: {error}") from None


def _choices(document: Document, place: Place, shape: AxesShape | None, clean: Cleaner) -> Choices:
    """The values of each axis of a base, a block or a selector."""
    if shape is None:
        return {}
    choices: Choices = {}
    for setting in (*SETTINGS, SUBJECT):
        if values := getattr(shape, setting):
            choices[setting] = _values(document, (*place, setting), setting, values, clean)

    seen = set()
    for section, entries, axis_for in (
        ("packages", shape.packages, Axis.for_package),
        ("conda", shape.conda, Axis.for_conda),
        ("env", shape.env, Axis.for_variable),
    ):
        for name, values in entries.items():
            entry = (*place, section, name)
            with _at(document, *entry):
                axis = axis_for(name)
                if axis.bare_key in seen:
                    raise ValueError(f"duplicate key: '{name}' names {axis.name} again. Keep one.")
            seen.add(axis.bare_key)
            choices[axis.key] = _values(document, entry, axis.key, values, clean)
    return choices


def _values(
    document: Document, place: Place, key: str, values: list[str | None], clean: Cleaner
) -> tuple[str | None, ...]:
    cleaned = list(values)
    for number, value in enumerate(values):
        if value is not None:
            with _at(document, *place, number):
                cleaned[number] = clean(key, value)
    return tuple(cleaned)


def _matrix(document: Document, shape: MatrixShape, clean: Cleaner) -> Matrix:
    blocks = []
    for number, block in enumerate(shape.matrix):
        choices = _choices(document, ("matrix", number), block, clean)
        blocks.append(Block(choices, name=block.name, role=block.role))
    exclude = []
    for number, selector in enumerate(shape.exclude):
        tests = _choices(document, ("exclude", number), selector, clean_test)
        exclude.append(Selector(tests))
    return Matrix(tuple(blocks) or (Block(),), tuple(exclude))


def read_matrix(path: Path) -> Matrix:
    document = Document(path)
    shape = validate(document, MatrixShape)
    if not shape.matrix and not shape.exclude:
        raise BadInput(f"{path}:1: the file has no blocks. List some under 'matrix'.")
    return _matrix(document, shape, clean_value)


def check_script(script: str, names: Collection[str]) -> None:
    if script not in names:
        scripts = [name for name in names if name.endswith(".py")]
        fix = suggest(script, scripts) if scripts else "Write it, or mark the case 'draft: true'."
        raise ValueError(f"the script '{script}' is not in the case's folder. {fix}")


def check_local(axis: str, value: str, folder: Path, trusted: bool = True) -> None:
    """Raises ValueError for a wheel, folder or interpreter that is missing or out of bounds."""
    if names_local_path(axis, value):
        path = (folder / os.path.expanduser(value)).resolve()
        if not trusted and (axis == "python" or not path.is_relative_to(folder.resolve())):
            raise ValueError(
                f"an untrusted case cannot use '{value}' from this machine. Name a version instead."
            )
        if not path.exists():
            raise ValueError(
                f"'{value}' does not exist. A relative path starts from the case's folder."
            )
        return
    if trusted or Axis.parse(axis).is_variable:
        return
    if value.startswith("git+") and not value.startswith("git+http"):
        raise ValueError(
            f"an untrusted case cannot use '{value}', which needs this machine's files. Use https."
        )


def _base(document: Document, shape: CaseShape, clean: Cleaner) -> dict[str, str]:
    base = {}
    if shape.requirements:
        with _at(document, "requirements"):
            base["requirements"] = clean("requirements", shape.requirements)
    left_out = []
    for key, values in _choices(document, ("base",), shape.base, clean).items():
        value = values[0]
        steps = key.split(".", maxsplit=1)  # a key is also the axis's place in the file
        with _at(document, "base", *steps):
            if len(values) > 1 or _is_range(key, value):
                raise ValueError(
                    f"'base' takes one value for {key}. "
                    "Move the list or range into a block of 'matrix'."
                )
            if key == SUBJECT:
                if not shape.subject:
                    raise ValueError(
                        "'subject' in 'base' has no package to stand for. Name it under 'packages'."
                    )
                key = package_key(shape.subject)
        if (kept := stored_value(key, value)) is not None:
            base[key] = kept
        elif Axis.parse(key).is_installable:
            left_out.append(key)
    if "requirements" in base:  # only then is there anything to leave them out of
        base |= dict.fromkeys(left_out, LEFT_OUT)
    return base


def _is_range(key: str, value: str | None) -> bool:
    if value is None or Axis.parse(key).is_variable or key == "requirements":
        return False
    return value != ".." and split_range(value) is not None  # ".." alone is the parent folder


def _constraints(document: Document, shape: CaseShape) -> dict[str, str]:
    """Reads either form: `{numpy: "<2"}` or `[numpy<2]`."""
    entries: list[tuple[str | int, str, str]] = []  # the step in the file, the name, the value
    if isinstance(shape.constraints, dict):
        for name, text in shape.constraints.items():
            entries.append((name, name, text))
    else:
        for number, requirement in enumerate(shape.constraints):
            name = re.split(r"[<>=!~ ]", requirement)[0]
            entries.append((number, name, requirement.removeprefix(name)))

    constraints = {}
    for step, name, text in entries:
        with _at(document, "constraints", step):
            value = clean_value(SUBJECT, text)
            if parse_package_spec(value).kind not in ("pin", "specifier", "any"):
                raise ValueError(
                    f"a constraint is a version or a specifier, not '{value}'. "
                    "Move it to 'packages'."
                )
            constraints[Axis.for_package(name).name] = value
    return constraints


def _expectations(document: Document, shape: CaseShape) -> Iterator[Expectation]:
    for number, rule in enumerate(shape.expect):
        tests = _choices(document, ("expect", number, "where"), rule.where, clean_test)
        yield Expectation(Selector(tests), rule.verdict)


def _symptom(document: Document, place: Place, shape: SymptomShape, clean: Cleaner) -> Symptom:
    fields = dict(shape)
    if shape.slower:
        fields["slower"] = _slower(document, (*place, "slower", "than"), shape.slower, clean)
    return Symptom(**fields)


def _slower(document: Document, place: Place, shape: SlowerShape, clean: Cleaner) -> Slower:
    than = []
    for key, values in _choices(document, place, shape.than, clean).items():
        with _at(document, *place):
            if len(values) > 1 or _is_range(key, values[0]):
                raise ValueError(f"'than' names one reference cell. Give {key} one value.")
        than.append((key, values[0]))
    with _at(document, *place):
        if not than:
            raise ValueError(
                "'than' is empty. Name the fast cell, as in {packages: {numpy: 1.26}}."
            )
    return Slower(tuple(than), shape.by, shape.budget)


def _signs(document: Document, shape: CaseShape, key: str, clean: Cleaner) -> tuple[Symptom, ...]:
    """The entries of `symptom` or `healthy`."""
    entries = getattr(shape, key)
    is_list = isinstance(document.data, dict) and isinstance(document.data.get(key), list)
    signs: list[Symptom] = []
    for number, entry in enumerate(entries):
        place: Place = (key, number) if is_list else (key,)
        with _at(document, *place):
            if key == "healthy" and (entry.slower or entry.install):
                raise ValueError("'slower' and 'install' are symptoms only. Remove it here.")
            if entry.slower and any(sign.slower for sign in signs):
                raise ValueError("a case has only one 'slower'. Make this one another case.")
        signs.append(_symptom(document, place, entry, clean))
    return tuple(signs)


def _first_package(base: dict[str, str], matrix: Matrix) -> str | None:
    names = [*packages_of(base), *conda_of(base)]
    for block in matrix.blocks:
        names += package_names(key for key, values in block.axes.items() if any(values))
    return next(iter(names), None)


def _downloads(
    document: Document, shape: CaseShape, contents: dict[str, bytes]
) -> Iterator[Download]:
    for path, download in shape.files.items():
        with _at(document, "files", path):
            inner = inner_path(path)
            if inner in contents or inner == "~":
                raise ValueError(f"'{path}' is taken by the case's own files. Choose another path.")
            if not shape.trusted and download.url.startswith("file:"):
                raise ValueError(
                    "an untrusted case cannot read this machine's files. Use an https address."
                )
        yield Download(inner, download.url, download.sha256)


def _read_included(folder: Path, typed: str, trusted: bool) -> dict[str, bytes]:
    """A file or a folder from elsewhere, under its own name."""
    if not trusted:
        raise ValueError("an untrusted case cannot read this machine's files. Copy them in.")
    path = (folder / os.path.expanduser(typed)).resolve()
    if not path.exists():
        raise ValueError(
            f"'{typed}' does not exist. A relative path starts from the case's folder."
        )
    if path.is_file():
        return {path.name: path.read_bytes()}
    contents, _, _ = read_folder(path)
    # The workspace may lie in that folder, and another case's files are no part of this one.
    workspace = folder.resolve().parent
    return {
        f"{path.name}/{name}": data
        for name, data in contents.items()
        if not (path / name).is_relative_to(workspace) or path.is_relative_to(workspace)
    }


def _channels(document: Document, shape: CaseShape) -> tuple[str, ...]:
    with _at(document, "channels"):
        if not shape.trusted and any(name.startswith("file:") for name in shape.channels):
            raise ValueError("an untrusted case cannot read this machine's files. Use https.")
    return tuple(shape.channels)


def with_requirements(case: Case, choices: Iterable[Mapping[str, Iterable[str | None]]]) -> Case:
    """The case, having read each file that these values of `requirements` name."""
    listed = dict(case.requirements)
    for values in choices:
        for value in filter(None, values.get("requirements", ())):
            if value not in listed:
                path = near(case.folder / os.path.expanduser(value))
                listed[value] = _checked(
                    read_requirements(path, os.environ if case.trusted else {}), case
                )
    return replace(case, requirements=listed) if listed else case


def _checked(listed: Requirements, case: Case) -> Requirements:
    """A file gets no more than its case could ask for."""
    for entry in listed.entries:
        try:
            if not entry.problem:
                check_local(entry.axis.key, entry.value, case.folder, case.trusted)
        except ValueError as error:
            raise BadInput(f"{entry.place}: {error}") from None
    if case.trusted:
        return listed
    sources = [one for one in (*listed.indexes, *listed.channels) if one != DEFAULT_CHANNEL]
    notes = [f"{redact(one)} is not used, since the case is not trusted" for one in sources]
    return replace(listed, indexes=(), channels=(), notes=(*listed.notes, *notes))


def read_case(path: Path, name: str, *, check_paths: bool = True) -> Case:
    """Reads a case file and its folder.

    A stored run's copy is read without `check_paths`: its locks stand in for the local files.
    """
    document = Document(path)
    shape = validate(document, CaseShape)
    contents, executables, layout = read_folder(path.parent)
    contents[CASE_FILE] = contents.pop(path.name, b"") or path.read_bytes()
    if check_paths:  # a stored copy holds them already
        for number, included in enumerate(shape.include):
            with _at(document, "include", number):
                contents = _read_included(path.parent, included, shape.trusted) | contents
    in_checkout = any(block and any(block.checkout) for block in (shape.base, *shape.matrix))
    only_installs = bool(shape.symptom) and all(symptom.install for symptom in shape.symptom)
    needs_script = not (shape.command or shape.draft or in_checkout)

    def clean(axis: str, text: str) -> str:
        value = clean_value(axis, text)
        if axis == "script" and needs_script:
            check_script(value, contents)
        if check_paths:
            check_local(axis, value, path.parent, shape.trusted)
        return value

    base = _base(document, shape, clean)
    matrix = _matrix(document, shape, clean)
    every_cell_names_a_script = "script" in base or all(
        "script" in block.axes for block in matrix.blocks
    )
    if needs_script and not every_cell_names_a_script and not only_installs:
        with _at(document, "script"):
            check_script(shape.script, contents)
    if shape.network and shape.downloads:
        with _at(document, "network"):
            raise ValueError("with the whole network, `downloads` would record nothing. Keep one.")
    case = Case(
        name=name,
        folder=path.parent.resolve(),
        contents=contents,
        executables=executables,
        layout=layout,
        symptoms=_signs(document, shape, "symptom", clean),
        healthy=_signs(document, shape, "healthy", clean),
        base=base,
        matrix=matrix,
        expect=tuple(_expectations(document, shape)),
        subject=shape.subject or _first_package(base, matrix),
        constraints=_constraints(document, shape),
        files=tuple(_downloads(document, shape, contents)),
        title=shape.title,
        source=shape.source,
        script=shape.script,
        timeout=shape.timeout,
        repeat=shape.repeat,
        network=shape.network,
        downloads=tuple(map(Host.parse, shape.downloads)),
        memory=shape.memory,
        disk=shape.disk,
        trusted=shape.trusted,
        notes=shape.notes,
        nightly=shape.nightly,
        draft=shape.draft,
        command=tuple(shape.command),
        indexes=tuple(shape.indexes),
        build=tuple(shape.build),
        system_packages=tuple(shape.system_packages),
        channels=_channels(document, shape),
        tags=tuple(shape.tags),
        differs_from_report=tuple(shape.differs_from_report),
    )
    if shape.outputs:
        case = recording_output(case)
    own_choices = [block.axes for block in matrix.blocks]
    own_choices.append({key: (value,) for key, value in base.items()})
    if case.slower:
        own_choices.append({key: (value,) for key, value in case.slower.than})
    if check_paths:
        case = with_requirements(case, own_choices)
    if case.script in case.command:  # it may be a tool's input, which `files_to_run` can tell
        return case
    return replace(case, contents=with_runnable_scripts(case, [case.script]))
