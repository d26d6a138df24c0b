"""Projects' habits: the file that ships with the harness, under a workspace's `habits.yaml`."""

from __future__ import annotations

from functools import cache
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field

from harness.model.text.source import parse
from harness.system.files import DATA_FOLDER
from harness.workspace.cases.document import Document
from harness.workspace.cases.schema import PackageName, Pattern, Shape
from harness.workspace.cases.validate import validate

_SHIPPED = DATA_FOLDER / "habits.yaml"


def _checked_code(text: str) -> str:
    if parse(text.replace("{name}", "name")) is None:
        raise ValueError("this is not valid Python. Write whole statements.")
    return text


Code = Annotated[str, AfterValidator(_checked_code)]


class Value(Shape):
    """A word to take from the report: the pattern's last group."""

    pattern: Pattern
    default: str


class Project(Shape):
    """What one project's snippets take for granted. docs/importing.md explains its keys."""

    imports: dict[str, Code] = Field(default_factory=dict)
    everything: Code | None = None
    names: dict[Pattern, Code] = Field(default_factory=dict)
    values: dict[str, Value] = Field(default_factory=dict)
    setup: Code | None = None
    after_classes: Code | None = None
    triggers: dict[str, Code] = Field(default_factory=dict)
    displays: list[Code] = Field(default_factory=list)
    env: dict[str, str] = Field(default_factory=dict)
    needs: list[PackageName] = Field(default_factory=list)
    command: list[str] = Field(default_factory=list)
    finished: Pattern | None = None


class Habits(Shape):
    """What reports take for granted: in any project, and in each that is known."""

    imports: dict[str, Code] = Field(default_factory=dict)
    projects: dict[PackageName, Project] = Field(default_factory=dict)

    def of(self, package: str | None) -> Project:
        return self.projects.get(package or "") or Project()


def read_habits(root: Path | None = None) -> Habits:
    """The shipped habits, with the workspace's own laid over them."""
    if root is None or not (root / "habits.yaml").is_file():
        return _shipped()
    shipped = _shipped()
    own = validate(Document(root / "habits.yaml"), Habits)
    projects = dict(shipped.projects)
    for name, project in own.projects.items():
        projects[name] = _laid_over(shipped.of(name), project)
    return shipped.model_copy(
        update={"imports": shipped.imports | own.imports, "projects": projects}
    )


@cache
def _shipped() -> Habits:
    return validate(Document(_SHIPPED), Habits)


def _laid_over(shipped: Project, own: Project) -> Project:
    """A table gains entries, and any other value is replaced."""
    changes = {}
    for key in own.model_fields_set:
        value = getattr(own, key)
        changes[key] = getattr(shipped, key) | value if isinstance(value, dict) else value
    return shipped.model_copy(update=changes)
