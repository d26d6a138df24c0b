"""A cell as one Python script, with its packages as inline metadata (PEP 723)."""

from __future__ import annotations

import ast
import json
import re
from collections.abc import Iterator
from pathlib import Path

from harness.errors import BadInput
from harness.export.shared import Export
from harness.model.axis import variables_of
from harness.workspace.cases import CASE_FILE
from harness.workspace.text import decode

# Variables that start like this are read as a process starts, too early for the script to set.
_READ_AT_START = ("PYTHON", "LD_", "DYLD_", "MALLOC_", "LANG", "LC_")

# `helper` is a word in both `import helper.tools` and `open("helper.csv")`.
_WORD = re.compile(r"""[^\s"'.]+""")


def render(export: Export) -> str:
    source = _script_text(export)
    if not source or _needs_other_files(export, source):
        raise BadInput(
            f"{export.case.name} needs more than one file, so it cannot be one script. "
            "Use --format dockerfile."
        )
    if variables := variables_of(export.cell.axes):
        source = _with_variables(source, variables)

    lines = list(_metadata(export))
    lines.append("")
    for comment in export.comments():
        # "# ///" would open or close a block of metadata.
        lines.append("# " + comment.replace("///", "/ / /"))
    lines.append("# Run it with: uv run FILE")
    lines.append(source.rstrip())
    return "\n".join(lines) + "\n"


def _script_text(export: Export) -> str:
    """The text of the cell's script, or "" if the case has no such file."""
    content = export.case.contents.get(export.cell.script)
    if content is None:
        return ""
    return decode(content)


def _needs_other_files(export: Export, source: str) -> bool:
    case = export.case
    if case.command or case.files or export.commit:
        return True
    words = set(_WORD.findall(source))
    other_files = set(case.contents) - {export.cell.script, CASE_FILE}
    return any(Path(name).stem in words for name in other_files)


def _metadata(export: Export) -> Iterator[str]:
    """The block of TOML that `uv run` reads. JSON's strings and lists are TOML's too."""
    yield "# /// script"
    yield f'# requires-python = "=={export.lock.interpreter.minor}.*"'

    overrides = []
    yield "# dependencies = ["
    for file in export.lock.files:
        requirement = export.requirement(file)
        yield f"#   {json.dumps(requirement)},"
        if file.name in export.resolution.forced:
            overrides.append(requirement)
    yield "# ]"

    # These pins contradict another package's requirements, so uv would otherwise refuse them.
    if overrides:
        yield "# [tool.uv]"
        yield f"# override-dependencies = {json.dumps(overrides)}"
    yield "# ///"


def _with_variables(source: str, variables: dict[str, str]) -> str:
    """A script that sets environment variables before its first import."""
    lines = source.split("\n")
    start = _end_of_future_imports(source)
    lines[start:start] = _code_to_set(variables)
    return "\n".join(lines)


def _code_to_set(variables: dict[str, str]) -> list[str]:
    update = f"os.environ.update({variables!a})"
    needs_restart = any(name.startswith(_READ_AT_START) for name in variables)
    if not needs_restart:
        return ["import os", update]
    return [
        "import os, sys",
        f"if not os.environ.items() >= {variables!a}.items():",
        f"    {update}",
        "    os.execv(sys.executable, [sys.executable, *sys.argv])",
    ]


def _end_of_future_imports(source: str) -> int:
    """The last line of the `__future__` imports, which no statement may precede, or 0."""
    try:
        statements = ast.parse(source).body
    except SyntaxError:
        return 0
    end = 0
    for statement in statements:
        if isinstance(statement, ast.ImportFrom) and statement.module == "__future__":
            end = statement.end_lineno or end
    return end
