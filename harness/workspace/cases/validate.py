"""Checking a document against its shape, and saying in plain words what is wrong."""

from __future__ import annotations

import re
import typing
from collections.abc import Iterator
from typing import TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from harness.errors import BadInput, suggest
from harness.model.case.axis import SETTINGS
from harness.workspace.cases.document import Document, Place

S = TypeVar("S", bound=BaseModel)
_MAX_PROBLEMS_SHOWN = 20
_AXIS_KEYS = (*SETTINGS, "packages", "conda", "env")

# Pydantic lists a literal's choices in a sentence: "'control' or 'workaround'".
_QUOTED_CHOICE = re.compile(r"'(?P<choice>\w+)'")
# The kinds of error whose message names the key already.
_KINDS_THAT_NAME_THE_KEY = ("extra_forbidden", "missing")

# What a message calls a value, by its Python type.
_FOUND: dict[type, str] = {list: "a list", dict: "a mapping", type(None): "nothing"}
# What it calls a wanted type, by the first word of a kind such as `list_type` or `int_parsing`.
_EXPECTED = {
    "string": "one value",
    "list": "a list, written [a, b] or with a '-' before each entry",
    "dict": "a mapping, written 'key: value'",
    "model": "a mapping, written 'key: value'",
    "bool": "true or false",
    "int": "a whole number",
    "float": "a number",
}


def validate(document: Document, shape: type[S]) -> S:
    """The document as a `shape`. Raises BadInput, with a `FILE:LINE: ...` for each problem."""
    data = document.data
    if data is None:  # an empty file
        data = {}
    try:
        return shape.model_validate(data)
    except ValidationError as error:
        raise BadInput(_list_problems(error, document, shape)) from None


def _list_problems(error: ValidationError, document: Document, shape: type[BaseModel]) -> str:
    problems: dict[Place, str] = {}
    for detail in error.errors(include_url=False)[:_MAX_PROBLEMS_SHOWN]:
        place = _place(document.data, detail["loc"])
        if place in problems:
            continue  # pydantic reports a bad value once for each member of a union
        text = _explain(detail, shape)
        dotted_key = ".".join(step for step in place if isinstance(step, str))
        if dotted_key and detail["type"] not in _KINDS_THAT_NAME_THE_KEY:
            text = f"{dotted_key}: {text}"
        problems[place] = f"{document.where(place)}: {text}"
    return "\n".join(problems.values())


def _place(data: object, location: Place) -> Place:
    """The steps of pydantic's location that exist in the file."""
    place = []
    for step in location:
        is_key = isinstance(data, dict) and step in data
        is_index = isinstance(data, list) and isinstance(step, int)
        if is_key or is_index:
            data = data[step]  # type: ignore[index]
            place.append(step)
    return tuple(place)


def _shapes_in(annotation: object) -> Iterator[type[BaseModel]]:
    """The shapes that a type mentions: `BlockShape` for `list[BlockShape]`."""
    arguments = typing.get_args(annotation)
    # On Python 3.10 `list[X]` passes for a class, and yet `issubclass` refuses it.
    if not arguments and isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in arguments:
        yield from _shapes_in(argument)


def _shape_at(location: Place, top: type[BaseModel]) -> type[BaseModel]:
    """The innermost shape on the way to a location."""
    shape = top
    for step in location:
        if isinstance(step, str) and step in shape.model_fields:
            annotation = shape.model_fields[step].annotation
            shape = next(_shapes_in(annotation), shape)
    return shape


def _unknown_key(location: Place, top: type[BaseModel]) -> str:
    key = str(location[-1])
    known_keys = _shape_at(location[:-1], top).model_fields

    is_top_of_case = "base" in known_keys
    if is_top_of_case and key in _AXIS_KEYS:
        fix = "An axis belongs under 'base', or in a block of 'matrix'."
        return f"unknown key '{key}' at the top. {fix}"

    hint = suggest(key, known_keys)
    is_misspelt = hint.startswith("Did")  # "Did you mean ...?"
    if "packages" in known_keys and not is_misspelt:
        hint = f"A package belongs under 'packages'. {hint}"
    return f"unknown key '{key}'. {hint}"


def _explain(detail: ErrorDetails, shape: type[BaseModel]) -> str:
    """One of pydantic's errors, in the words of someone who writes YAML."""
    kind = detail["type"]
    given = detail["input"]
    if kind == "extra_forbidden":
        return _unknown_key(detail["loc"], shape)
    if kind == "missing":
        key = detail["loc"][-1]
        return f"the key '{key}' is missing. Add it."
    if kind == "value_error":
        return str(detail["ctx"]["error"])
    if kind == "literal_error":
        choices = _QUOTED_CHOICE.findall(detail["ctx"]["expected"])
        return f"unknown value '{given}'. {suggest(str(given), choices)}"
    if kind == "too_short":
        return "the list is empty. Give it a value, or remove the key."

    found = _FOUND.get(type(given), f"'{given}'")
    wanted_type, _, _ = kind.partition("_")
    if kind.endswith(("_type", "_parsing")) and wanted_type in _EXPECTED:
        return f"expected {_EXPECTED[wanted_type]}, but found {found}."
    rule = detail["msg"].replace("Input should", "it should")
    return f"{rule}, but is {found}."
