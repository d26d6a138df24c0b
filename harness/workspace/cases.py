"""Case and matrix files, read into the model."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from harness.errors import BadInput, suggest
from harness.model import axes
from harness.model.case import Block, Case, Download, Expectation, Matrix
from harness.model.pythons import is_path
from harness.model.selector import Selector, clean_test
from harness.model.symptom import Symptom
from harness.model.wants import parse_want, split_range
from harness.workspace.document import Document, Place
from harness.workspace.schema import AxesShape, CaseShape, MatrixShape
from harness.workspace.text import runnable
from harness.workspace.validate import validate

CASE_FILE = "case.yaml"
MAX_FILES = 5000
MAX_FOLDER_BYTES = 200 * 2**20
_LEFT_OUT = {"__pycache__", ".git", ".nox", ".venv", ".DS_Store"}
Choices = dict[str, tuple[str | None, ...]]


@contextmanager
def _at(document: Document, *place: str | int) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise BadInput(f"{document.where(place)}: {error}") from None


def _choices(
    document: Document, place: Place, shape: AxesShape | None, clean: Callable[[str, str], str]
) -> Choices:
    if shape is None:
        return {}
    entries: list[tuple[Place, Callable[[str], str], list[str | None]]] = [
        *(
            ((name,), str, getattr(shape, name))
            for name in (*axes.PLAIN, axes.SUBJECT)
            if getattr(shape, name)
        ),
        *(
            (("packages", name), axes.package_axis, values)
            for name, values in shape.packages.items()
        ),
        *((("env", name), axes.env_axis, values) for name, values in shape.env.items()),
    ]
    choices: Choices = {}
    for steps, axis_of, values in entries:
        with _at(document, *place, *steps):
            axis = axis_of(str(steps[-1]))
            if axes.bare(axis) in map(axes.bare, choices):
                raise ValueError(
                    f"duplicate key: '{steps[-1]}' names {axes.package_name(axis)} again. Keep one."
                )
        cleaned = []
        for number, value in enumerate(values):
            with _at(document, *place, *steps, number):
                cleaned.append(value if value is None else clean(axis, value))
        choices[axis] = tuple(cleaned)
    return choices


def _matrix(document: Document, shape: MatrixShape, clean: Callable[[str, str], str]) -> Matrix:
    blocks = [
        Block(_choices(document, ("matrix", number), block, clean), block.name, block.role)
        for number, block in enumerate(shape.matrix)
    ]
    exclude = [
        Selector(_choices(document, ("exclude", number), selector, clean_test))
        for number, selector in enumerate(shape.exclude)
    ]
    return Matrix(tuple(blocks) or (Block(),), tuple(exclude))


def read_matrix(path: Path) -> Matrix:
    document = Document(path)
    shape = validate(document, MatrixShape)
    if not shape.matrix and not shape.exclude:
        raise BadInput(f"{path}:1: the file has no blocks. List some under 'matrix'.")
    return _matrix(document, shape, axes.clean_value)


def _read_folder(folder: Path) -> tuple[dict[str, bytes], frozenset[str]]:
    contents: dict[str, bytes] = {}
    executables = set()
    size = 0
    for parent, folders, files in os.walk(folder, followlinks=True):
        # A case file at the top of a workspace must not take in the runs that hold copies of it.
        stored = {"reports"} if Path(parent, "reports", "runs").is_dir() else set()
        folders[:] = sorted(set(folders) - _LEFT_OUT - stored)
        for path in (Path(parent, name) for name in sorted({*folders, *files} - _LEFT_OUT)):
            if path.is_symlink():
                target = Path(os.path.realpath(path))
                if not target.is_relative_to(
                    folder.resolve()
                ) or path.parent.resolve().is_relative_to(target):
                    raise BadInput(
                        f"{path}: this link leads outside the case's folder, or in a loop. Copy the file in."
                    )
            if not path.is_file():
                continue
            size += path.stat().st_size
            if size > MAX_FOLDER_BYTES or len(contents) >= MAX_FILES:
                raise BadInput(
                    f"{folder}: a case's folder may hold {MAX_FILES} files and 200 MB. "
                    "Give the case a folder of its own, and list large data under 'files'."
                )
            name = path.relative_to(folder).as_posix()
            try:
                contents[name] = (
                    runnable(path.read_bytes()) if name.endswith(".py") else path.read_bytes()
                )
            except OSError as error:
                raise BadInput(
                    f"{path}: cannot be read: {error.strerror}. Check its rights."
                ) from None
            if os.name == "posix" and path.stat().st_mode & 0o100:
                executables.add(name)
    return contents, frozenset(executables)


def check_script(script: str, names: Collection[str]) -> None:
    if script not in names:
        scripts = [name for name in names if name.endswith(".py")]
        cure = suggest(script, scripts) if scripts else "Write it, or mark the case 'draft: true'."
        raise ValueError(f"the script '{script}' is not in the case's folder. {cure}")


def check_local(axis: str, value: str, folder: Path, trusted: bool = True) -> None:
    """Raises ValueError if a value names a wheel, folder or interpreter that is missing or out of bounds."""
    is_package = axis == axes.SUBJECT or axis.startswith(axes.PACKAGES)
    if (axis == "python" and is_path(value)) or (is_package and parse_want(value).kind == "path"):
        path = (folder / os.path.expanduser(value)).resolve()
        if not trusted and (axis == "python" or not path.is_relative_to(folder.resolve())):
            raise ValueError(
                f"an untrusted case cannot use '{value}' from this machine. Name a version instead."
            )
        if not path.exists():
            raise ValueError(
                f"'{value}' does not exist. A relative path starts from the case's folder."
            )
    elif (
        not trusted
        and not axis.startswith(axes.ENV)
        and value.startswith("git+")
        and "git+http" not in value[:8]
    ):
        raise ValueError(
            f"an untrusted case cannot use '{value}', which needs this machine's files. Use https."
        )


def _base(document: Document, shape: CaseShape, clean: Callable[[str, str], str]) -> dict[str, str]:
    base = {}
    for axis, values in _choices(document, ("base",), shape.base, clean).items():
        value = values[0]
        with _at(document, "base", *axis.split(".", 1)):
            is_range = (
                value and value != ".." and split_range(value) and not axis.startswith(axes.ENV)
            )
            if len(values) > 1 or is_range:
                raise ValueError(
                    f"'base' takes one value for {axis}. Move the list or range into a block of 'matrix'."
                )
            if axis == axes.SUBJECT:
                if not shape.subject:
                    raise ValueError(
                        "'subject' in 'base' has no package to stand for. Name it under 'packages'."
                    )
                axis = axes.PACKAGES + shape.subject
        if value is not None:
            base[axis] = value
    return base


def _constraints(document: Document, shape: CaseShape) -> dict[str, str]:
    given = shape.constraints
    constraints = {}
    for step, text in given.items() if isinstance(given, dict) else enumerate(given):
        with _at(document, "constraints", step):
            name = step if isinstance(step, str) else re.split(r"[<>=!~ ]", text)[0]
            value = axes.clean_value(
                axes.SUBJECT, text if isinstance(step, str) else text.removeprefix(name)
            )
            if parse_want(value).kind not in ("pin", "specifier", "any"):
                raise ValueError(
                    f"a constraint is a version or a specifier, not '{value}'. Move it to 'packages'."
                )
            constraints[axes.package_name(axes.package_axis(name))] = value
    return constraints


def _downloads(
    document: Document, shape: CaseShape, contents: dict[str, bytes]
) -> Iterator[Download]:
    for path, download in shape.files.items():
        with _at(document, "files", path):
            if (inner := axes.inner_path(path)) in contents or inner == "~":
                raise ValueError(f"'{path}' is taken by the case's own files. Choose another path.")
            if not shape.trusted and download.url.startswith("file:"):
                raise ValueError(
                    "an untrusted case cannot read this machine's files. Use an https address."
                )
        yield Download(inner, download.url, download.sha256)


def read_case(path: Path, name: str, *, check_paths: bool = True) -> Case:
    """Reads a case file and its folder. A stored run's copy is read without `check_paths`: its locks stand in."""
    document = Document(path)
    shape = validate(document, CaseShape)
    contents, executables = _read_folder(path.parent)
    contents[CASE_FILE] = contents.pop(path.name, b"") or path.read_bytes()
    in_checkout = any(block and any(block.checkout) for block in (shape.base, *shape.matrix))
    needs_script = not (shape.command or shape.draft or in_checkout)

    def clean(axis: str, text: str) -> str:
        value = axes.clean_value(axis, text)
        if axis == "script" and needs_script:
            check_script(value, contents)
        if check_paths:
            check_local(axis, value, path.parent, shape.trusted)
        return value

    base = _base(document, shape, clean)
    matrix = _matrix(document, shape, clean)
    if (
        needs_script
        and "script" not in base
        and not all("script" in block.axes for block in matrix.blocks)
    ):
        with _at(document, "script"):
            check_script(shape.script, contents)
    expect = [
        Expectation(
            Selector(_choices(document, ("expect", number, "where"), rule.where, clean_test)),
            rule.verdict,
        )
        for number, rule in enumerate(shape.expect)
    ]
    varied = [axis for block in matrix.blocks for axis in block.axes]
    as_they_are = {
        "title",
        "source",
        "script",
        "timeout",
        "repeat",
        "network",
        "memory",
        "trusted",
        "notes",
    }
    lists = {"command", "indexes", "build", "system_packages", "tags", "differs_from_report"}
    plain = {key: getattr(shape, key) for key in as_they_are | {"nightly", "draft"}}
    plain |= {key: tuple(getattr(shape, key)) for key in lists}
    return Case(
        name=name,
        folder=path.parent.resolve(),
        contents=contents,
        executables=executables,
        symptoms=tuple(Symptom(**dict(symptom)) for symptom in shape.symptom),
        base=base,
        matrix=matrix,
        expect=tuple(expect),
        subject=shape.subject or next(iter(axes.package_names([*base, *varied])), None),
        constraints=_constraints(document, shape),
        files=tuple(_downloads(document, shape, contents)),
        **plain,
    )
