"""Checking a document against its shape, and saying in plain words what is wrong."""

from __future__ import annotations

import re
import typing
from collections.abc import Iterator
from typing import TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from harness.errors import BadInput, suggest
from harness.model.axis import SETTINGS
from harness.workspace.document import Document, Place

S = TypeVar("S", bound=BaseModel)
_MAX_PROBLEMS_SHOWN = 20
_FOUND: dict[type, str] = {list: "a list", dict: "a mapping", type(None): "nothing"}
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
    try:
        return shape.model_validate({} if document.data is None else document.data)
    except ValidationError as error:
        problems: dict[Place, str] = {}
        for detail in error.errors(include_url=False)[:_MAX_PROBLEMS_SHOWN]:
            place = _place(document.data, detail["loc"])
            text = _explain(detail, shape)
            name = ".".join(step for step in place if isinstance(step, str))
            if name and detail["type"] not in ("extra_forbidden", "missing"):
                text = f"{name}: {text}"
            problems.setdefault(place, f"{document.where(place)}: {text}")
        raise BadInput("\n".join(problems.values())) from None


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
    if (
        isinstance(annotation, type)
        and not typing.get_args(annotation)
        and issubclass(annotation, BaseModel)
    ):
        yield annotation
    for inner in typing.get_args(annotation):
        yield from _shapes_in(inner)


def _unknown_key(location: Place, shape: type[BaseModel]) -> str:
    for step in location[:-1]:
        if isinstance(step, str) and step in shape.model_fields:
            shape = next(_shapes_in(shape.model_fields[step].annotation), shape)
    key = str(location[-1])
    if "base" in shape.model_fields and key in (*SETTINGS, "packages", "env"):
        return (
            f"unknown key '{key}' at the top. "
            "An axis belongs under 'base', or in a block of 'matrix'."
        )
    hint = suggest(key, shape.model_fields)
    if "packages" in shape.model_fields and not hint.startswith("Did"):
        hint = f"A package belongs under 'packages'. {hint}"
    return f"unknown key '{key}'. {hint}"


def _explain(detail: ErrorDetails, shape: type[BaseModel]) -> str:
    kind = detail["type"]
    given = detail["input"]
    if kind == "extra_forbidden":
        return _unknown_key(detail["loc"], shape)
    if kind == "missing":
        return f"the key '{detail['loc'][-1]}' is missing. Add it."
    if kind == "value_error":
        return str(detail["ctx"]["error"])
    if kind == "literal_error":
        choices = re.findall(r"'(\w+)'", detail["ctx"]["expected"])
        return f"unknown value '{given}'. {suggest(str(given), choices)}"
    if kind == "too_short":
        return "the list is empty. Give it a value, or remove the key."
    found = _FOUND.get(type(given), f"'{given}'")
    wanted_type, _, _ = kind.partition("_")  # pydantic's kinds are like list_type and int_parsing
    if kind.endswith(("_type", "_parsing")) and wanted_type in _EXPECTED:
        return f"expected {_EXPECTED[wanted_type]}, but found {found}."
    rule = detail["msg"].replace("Input should", "it should")
    return f"{rule}, but is {found}."
