"""The shape of case and matrix files.

The JSON Schema and the reference tables are generated from it, docstrings included.
"""

from __future__ import annotations

import ast
import inspect
import itertools
import re
import unicodedata
from collections.abc import Callable
from typing import Annotated, Any, Literal, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    WithJsonSchema,
    model_validator,
)

from harness.model.case.axis import SETTINGS, SUBJECT, Axis
from harness.model.case.hosts import Host
from harness.model.case.symptom import check_pattern
from harness.model.case.values import inner_path
from harness.model.results.run import Role, Verdict
from harness.model.results.status import parse_exit_code, parse_signal
from harness.model.text.sizes import parse_size

T = TypeVar("T")

# Every value is read as text, but an editor's YAML parser takes `3.8` and `no` for other types.
_SCALAR = ["string", "number", "boolean"]
_JSON_SCHEMA_DIALECT = "https://json-schema.org/draft/2020-12/schema"
_WEEK_IN_SECONDS = 7 * 24 * 60 * 60


def _listed(value: object) -> object:
    """Lets one value stand for a list of one."""
    if isinstance(value, list):
        return value
    return [value]


def _lowered(value: object) -> object:
    if isinstance(value, str):
        return value.lower()
    return value


def _package_name(text: str) -> str:
    return Axis.for_package(text).name


def _tidy_class_name(text: str) -> str:
    """A name as pasted from a traceback, less its colon and any full-width characters."""
    return unicodedata.normalize("NFKC", text).strip(" .:")


def _not_a_collection(value: object) -> object:
    if isinstance(value, list | dict):
        raise ValueError("YAML reads this as a list or a mapping. Put the text in quotes.")
    return value


def _printed_text(text: str) -> str:
    if not text.strip():
        raise ValueError("this text is blank, so every script prints it. Write the wrong result.")
    return text.strip()


def _is_given(value: object) -> bool:
    """Whether a symptom's key asks for anything. An exit code of 0 does, though it is falsy."""
    return value is not None and value is not False and value != ""


def _from_text(parse: Callable[[str], object]) -> BeforeValidator:
    """A validator that converts one text value with `parse`."""

    def convert(value: object) -> object:
        if not isinstance(value, str):
            raise ValueError("expected one value, not a list or a mapping.")
        return parse(value)

    return BeforeValidator(convert)


def _matching(pattern: str, what: str) -> AfterValidator:
    """A validator that refuses a text unless all of it matches. `what` ends the message."""

    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(f"'{text}' is not {what}.")
        return text

    return AfterValidator(check)


def _one_or_many(schema: dict[str, Any]) -> WithJsonSchema:
    """The JSON Schema of a field that takes a value or a list of them."""
    many = {"type": "array", "items": schema}
    return WithJsonSchema({"anyOf": [schema, many]})


Lowered = BeforeValidator(_lowered)
Text = Annotated[str, WithJsonSchema({"type": _SCALAR})]

# One value or a list of them.
Texts = Annotated[
    list[T],
    BeforeValidator(_listed),
    _one_or_many({"type": _SCALAR}),
]
# An axis's values, where null unsets the axis.
Values = Annotated[
    list[str | None],
    BeforeValidator(_listed),
    Field(min_length=1),
    _one_or_many({"type": [*_SCALAR, "null"]}),
]

Pattern = Annotated[Text, AfterValidator(check_pattern)]
Printed = Annotated[Text, BeforeValidator(_not_a_collection), AfterValidator(_printed_text)]
Signal = Annotated[Text, AfterValidator(parse_signal)]
PackageName = Annotated[str, AfterValidator(_package_name)]
Size = Annotated[
    int,
    _from_text(parse_size),
    WithJsonSchema({"type": "string"}),
]
ExitCode = Annotated[
    int,
    _from_text(parse_exit_code),
    WithJsonSchema({"type": ["string", "integer"]}),
]
# pickle.PicklingError
ClassName = Annotated[
    str,
    AfterValidator(_tidy_class_name),
    _matching(r"[\w.]+", "a class's name. Put the exception's text under `message`"),
]
# https://example.org/simple
Address = Annotated[
    str,
    _matching(r"(https?|file)://\S+", "an address that starts with https://, http:// or file://"),
]
# bioconda, or https://example.org/channel
Channel = Annotated[
    str,
    _matching(r"\w[\w./-]*|(https?|file)://\S+", "a channel's name or address"),
]
# libgl1, or libc6=2.31-13+deb11u5
SystemPackage = Annotated[
    str,
    _matching(r"[A-Za-z0-9][\w.+:=~-]*", "the name of a system package"),
]
HostName = Annotated[str, AfterValidator(lambda text: str(Host.parse(text)))]
Sha256 = Annotated[
    Text,
    _matching(r"[0-9a-fA-F]{64}", "a SHA-256 of 64 hexadecimal digits"),
    Lowered,
]


# The classes are described in comments where a docstring would end up in the JSON Schema.


def descriptions(shape: type) -> dict[str, str]:
    """The docstring under each field. pydantic's own option reads them at every start, slowly."""
    found = {}
    for base in reversed(shape.__mro__[: shape.__mro__.index(BaseModel)]):
        (definition,) = ast.parse(inspect.getsource(base)).body
        for pair in itertools.pairwise(ast.iter_child_nodes(definition)):
            match pair:
                case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                    found[name] = inspect.cleandoc(text)
    return found


def _add_descriptions(schema: dict[str, Any], shape: type) -> None:
    for name, text in descriptions(shape).items():
        schema["properties"][name]["description"] = text


# A mapping in a file, which takes no keys but its fields.
class Shape(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        json_schema_extra=_add_descriptions,
        defer_build=True,  # a command pays only for the shapes that it reads
        allow_inf_nan=False,
    )

    @model_validator(mode="before")
    @classmethod
    def _drop_empty(cls, data: object) -> object:
        """A key with nothing after it counts as absent, unless it is an axis, where null unsets."""
        if not isinstance(data, dict):
            return data
        droppable = set(cls.model_fields)  # an unknown key stays, so that it is reported
        if issubclass(cls, AxesShape):
            droppable -= {*SETTINGS, SUBJECT}

        kept = {}
        for key, value in data.items():
            if value is not None or key not in droppable:
                kept[key] = value
        return kept


# Values by axis: a case's `base`, or a selector of cells.
class AxesShape(Shape):
    platform: Values = []
    """`linux`, `windows` or `macos`. Default: the host's."""
    python: Values = []
    """A version from 3.6 on (`3.13t` is free-threaded), a range `A..B`, or the path of an interpreter. Default: the harness's own version, or an older one for an `as_of` before its time."""  # noqa: E501
    cuda: Values = []
    """The CUDA version whose build of the framework to install, or `cpu`."""
    image: Values = []
    """A Docker image with glibc to run in."""
    installer: Values = []
    """`uv` (default) or `pip`."""
    as_of: Values = []
    """The day that unpinned packages are taken from: `YYYY-MM-DD`, `release` or `today`."""
    script: Values = []
    """The script to run, in the case's folder."""
    checkout: Values = []
    """`git+URL@REV`, or `git+.@REV`: run in a private copy of this tree."""
    requirements: Values = []
    """A `requirements.txt`, `uv.lock`, `pylock.toml` or `environment.yml`, under the other axes."""
    subject: Values = []
    """A value for the case's subject, whichever package that is."""
    packages: dict[str, Values] = {}
    """Package names (extras allowed) and their values."""
    conda: dict[str, Values] = {}
    """conda packages, each with `VERSION`, `VERSION=BUILD` or a pattern such as `"*=*mkl"`."""
    env: dict[str, Values] = {}
    """Environment variables."""


# One entry of `matrix`.
class BlockShape(AxesShape):
    name: Text = ""
    """The heading of the block's table."""
    role: Annotated[Role | None, Lowered] = None
    """`control` or `workaround`: shown apart, and never counted as a reproduction."""


# The value of `slower`.
class SlowerShape(Shape):
    than: AxesShape
    """One value per axis. Laid over a cell, they give its reference cell."""
    by: Annotated[float, Field(gt=1)] = 2
    """The least ratio of the two times that is the bug. Default: 2."""
    budget: Annotated[float, Field(gt=0, le=_WEEK_IN_SECONDS)] = 120
    """Seconds after which an unclear ratio is given up. Six rounds always run. Default: 120."""


# One entry of `symptom` or `healthy`.
class SymptomShape(Shape):
    exception: ClassName | None = None
    """The class, or a base class, of an exception that nothing handled, or of one in its chain."""
    warning: ClassName | None = None
    """The class, or a base class, of a warning, even one that Python's default filters hide."""
    message: Pattern | None = None
    """A regular expression, searched in that exception's or warning's text."""
    output: Pattern | None = None
    """A regular expression, searched in stdout and stderr."""
    prints: Printed | None = None
    """Literal text in stdout, not inside a longer word or number. Runs of white space are equal."""
    signal: Signal | None = None
    """The signal that killed the process or one of its children, such as `SIGSEGV`."""
    exit_code: ExitCode | None = None
    """The exit code: signed, unsigned or hexadecimal."""
    hang: bool | None = None
    """The script is still running at its timeout."""
    memory_over: Size | None = None
    """The process tree's memory passes this size, such as `2GB`."""
    slower: SlowerShape | None = None
    """The script takes `by` times as long as in a reference cell."""
    install: Pattern | None = None
    """A regular expression, searched in the output of a failed install. No script is needed."""

    @model_validator(mode="after")
    def _says_something(self) -> SymptomShape:
        given = [key for key, value in self if _is_given(value)]
        if not given:
            fix = "Give it a key such as `exception`, or remove it."
            raise ValueError(f"this symptom would match anything. {fix}")
        fix = "Make them two entries."
        if self.signal and self.exit_code is not None:
            raise ValueError(f"a process ends by a signal or with an exit code, never both. {fix}")
        if self.exception and self.warning:
            raise ValueError(f"one entry names an exception or a warning, not both. {fix}")
        for key in ("slower", "install"):
            if key in given and len(given) > 1:
                raise ValueError(f"'{key}' takes no other key beside it. {fix}")
        return self


Symptoms = Annotated[
    list[SymptomShape],
    BeforeValidator(_listed, json_schema_input_type=SymptomShape | list[SymptomShape]),
]


# One entry of `expect`.
class ExpectShape(Shape):
    where: AxesShape | None = None
    """The cells that the rule covers. Default: all."""
    verdict: Annotated[Verdict, Lowered]
    """The verdict that is no surprise."""


# One entry of `files`.
class DownloadShape(Shape):
    url: Address
    """Where to fetch the file."""
    sha256: Sha256
    """Its hash."""


class MatrixShape(Shape):
    """A matrix file of repro-harness."""

    matrix: list[BlockShape] = []
    """Blocks, each laid over `base`. The lists in one block are crossed."""
    exclude: list[AxesShape] = []
    """Selectors of cells to leave out."""


class CaseShape(MatrixShape):
    """A case file of repro-harness."""

    format: Annotated[Literal["1"], WithJsonSchema({"enum": [1, "1"]})] = "1"
    """The version of this file's format."""
    title: Annotated[Text, Field(min_length=1)]
    """The bug in one sentence. The only required key."""
    source: Text | None = None
    """The address of the report."""
    script: Annotated[str, AfterValidator(inner_path)] = "repro.py"
    """The script, in the case's folder. Default: `repro.py`."""
    command: list[Text] = []
    """Run this in place of the script, such as `[python, -m, pytest, test_x.py]`."""
    include: Texts[str] = []
    """Files and folders from elsewhere, such as `../../tests`, each under its own name."""
    timeout: Annotated[float, Field(gt=0, le=_WEEK_IN_SECONDS)] = 300
    """Seconds for one attempt. Default: 300."""
    repeat: Annotated[int, Field(ge=1, le=10_000)] = 1
    """Attempts per cell. Default: 1."""
    outputs: bool = False
    """If true, every run [compares what the cells print and save](outputs.md), as `--outputs` does."""  # noqa: E501
    symptom: Symptoms = []
    """How the bug shows: one entry, or a list of which any may match."""
    healthy: Symptoms = []
    """What a fixed run looks like, shaped like `symptom`. A run that shows neither is an error."""
    base: AxesShape | None = None
    """The reporter's environment: one value per axis."""
    requirements: Text | None = None
    """Short for `requirements` in `base`."""
    expect: list[ExpectShape] = []
    """Rules for verdicts. The last one that matches a cell decides."""
    subject: PackageName | None = None
    """The package under test. Default: the first in `base`."""
    constraints: Annotated[dict[str, Text] | list[str], Field(union_mode="left_to_right")] = {}
    """Versions that apply only if the package gets installed, and only on the base's date."""
    indexes: Texts[Address] = []
    """Further package indexes."""
    channels: Texts[Channel] = []
    """Further conda channels, by name or address. They come before conda-forge."""
    build: Texts[PackageName] = []
    """Packages to compile from source even though they ship wheels for other Pythons."""
    system_packages: Texts[SystemPackage] = []
    """System packages to add to a cell's `image`."""
    files: dict[str, DownloadShape] = {}
    """Weights and data, `PATH: {url, sha256}`, shown read-only in the working folder or under `~`."""  # noqa: E501
    downloads: Texts[HostName] = []
    """Hosts whose HTTP and HTTPS answers the harness [records and replays](downloads.md)."""
    network: bool = False
    """Whether the script has the whole network, with nothing recorded. Default: false."""
    memory: Size | None = None
    """A cap on the process tree's memory, such as `4GB`. If untrusted: 16GB, or 3/4 of the RAM."""

    disk: Size | None = None
    """A cap on what an attempt writes, `/dev/shm` included. If untrusted: 10GB."""
    trusted: bool = True
    """If false, it runs outside a sandbox only with `--no-sandbox`, and a failure needs
    [evidence](answers.md#outcomes) to count as reproduced."""
    notes: Text = ""
    """The story, in Markdown."""
    tags: Texts[str] = []
    """Labels for `--tag`."""
    nightly: bool = True
    """If false, the case is left out at night."""
    draft: bool = False
    """If true, the case is not runnable yet, and its cells are `skipped`."""
    differs_from_report: Texts[str] = []
    """Where `base` is not what the reporter had. Shown beside every `pass`."""


def json_schema(kind: Literal["case", "matrix"]) -> dict[str, Any]:
    """The JSON Schema of a case file or a matrix file, for editors."""
    shape = CaseShape if kind == "case" else MatrixShape
    return {"$schema": _JSON_SCHEMA_DIALECT, **shape.model_json_schema()}
