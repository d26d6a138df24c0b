"""A cell as one Python script, with its packages as inline metadata (PEP 723)."""

from __future__ import annotations

import ast
import json
from collections.abc import Iterator

from harness.export.obstacles import obstacles, only_script, refusal
from harness.export.shared import Export
from harness.model.case.pythons import is_free_threaded, number_of
from harness.model.case.regional import locales_of
from harness.model.text.source import METADATA_BLOCK, parse
from harness.workspace.cases.scripts import files_to_run
from harness.workspace.text import source_text

# `sys.platform` on the systems whose cells would pass in silence on the usual one.
_PLATFORMS = {"windows": "win32", "macos": "darwin"}

_INSTALLED = 'print("The install succeeded.")'

# The preamble is a function, so that the script's own names stay as they were.
_START = """\
def _set_up_as_in_the_cell():
    import os, subprocess, sys
"""
_CHECK_PLATFORM = """\
    if sys.platform != {platform!r}:
        sys.exit("This script reproduces its bug only on {name}.")
"""
# `requires-python` cannot ask for such a build.
_CHECK_FREE_THREADED = """\
    if "free-threading" not in sys.version:
        sys.exit("This script reproduces its bug only on a free-threaded Python.")
"""
# Python and the C library read many variables only as a process starts, so it starts again.
_SET_VARIABLES = """\
    if "REPRO_EXPORT_IS_SET_UP" in os.environ:
        return
    os.environ.update({variables!a}, REPRO_EXPORT_IS_SET_UP="1")
"""
_UNSET_LC_ALL = """\
    os.environ.pop("LC_ALL", None)
"""
_RESTART = """\
    os.execv(sys.executable, [sys.executable, *sys.argv])
"""
# On Windows, `execv` does not wait for the new process, and loses its exit code.
_RESTART_ON_WINDOWS = """\
    code = subprocess.call([sys.executable, *sys.argv])
    sys.exit(code if code < 2**31 else code - 2**32)
"""
_END = """\
_set_up_as_in_the_cell()
del _set_up_as_in_the_cell
"""


def render(export: Export) -> str:
    export.check_without_conda()
    source = _INSTALLED if export.cell.only_installs else source_of(export)
    if preamble := _preamble(export):
        source = _with_preamble(export, source, preamble)

    lines = list(_metadata(export))
    lines.append("")
    for comment in export.comments():
        # "# ///" would open or close a block of metadata.
        lines.append("# " + comment.replace("///", "/ / /"))
    choice = f" --python {export.python}" if is_free_threaded(export.python) else ""
    lines.append(f"# Run it with: uv run{choice} FILE")
    lines.append(source.rstrip())
    return "\n".join(lines) + "\n"


def source_of(export: Export) -> str:
    name = only_script(export)
    try:
        source = source_text(files_to_run(export.cell)[name])
    except ValueError:
        raise refusal(export, f"{name} is not text that Python can read") from None
    if reason := next(obstacles(export, name, source), None):
        raise refusal(export, reason)
    return _without_metadata(export, source)


def _build_constraints(export: Export) -> list[str]:
    """uv takes one list for all builds, so a tool is held only where they agree on it."""
    pins: dict[str, set[str]] = {}
    for file in export.lock.files:
        for tool in file.build_tools:
            pins.setdefault(tool.name, set()).add(export.requirement(tool))
    contested = [name for name, some in pins.items() if len(some) > 1]
    if contested and export.case.tests_install:
        raise refusal(export, f"its sources are built with different releases of {contested[0]}")
    return [some.pop() for name, some in pins.items() if name not in contested]


def _metadata(export: Export) -> Iterator[str]:
    """The block of TOML that `uv run` reads. JSON's strings and lists are TOML's too."""
    yield "# /// script"
    yield f'# requires-python = "=={number_of(export.python)}.*"'

    # These pins contradict another package's requirements, so uv would otherwise refuse them.
    overrides = []
    built_from_source = []
    yield "# dependencies = ["
    for file in export.lock.files:
        requirement = export.requirement(file)
        yield f"#   {json.dumps(requirement)},"
        if file.name in export.resolution.forced:
            overrides.append(requirement)
        if not file.source and not file.is_indexed_wheel:
            built_from_source.append(file.name)
    yield "# ]"

    build_constraints = _build_constraints(export)
    if overrides or built_from_source or build_constraints:
        yield "# [tool.uv]"
    if overrides:
        yield f"# override-dependencies = {json.dumps(overrides)}"
    if built_from_source:
        yield f"# no-binary-package = {json.dumps(built_from_source)}"
    if build_constraints:
        yield f"# build-constraint-dependencies = {json.dumps(build_constraints)}"
    yield "# ///"


def _without_metadata(export: Export, source: str) -> str:
    """A script may have only one block. uv also counts one that stands inside a string."""
    stripped = METADATA_BLOCK.sub("", source)
    before, after = parse(source), parse(stripped)
    if before and after and ast.dump(before) != ast.dump(after):
        raise refusal(export, "one of its strings holds a block of script metadata")
    return stripped


def _preamble(export: Export) -> str:
    """The code that checks the system and sets the cell's variables, if any is needed."""
    platform = export.lock.target.platform
    variables = export.variables
    body = ""
    if platform in _PLATFORMS:
        body += _CHECK_PLATFORM.format(platform=_PLATFORMS[platform], name=platform)
    if is_free_threaded(export.python):
        body += _CHECK_FREE_THREADED
    if variables:
        body += _SET_VARIABLES.format(variables=variables)
        if locales_of(export.cell.axes) and "LC_ALL" not in variables:
            body += _UNSET_LC_ALL  # the reader's own would override the cell's locale
        body += _RESTART_ON_WINDOWS if platform == "windows" else _RESTART
    if not body:
        return ""
    return _START + body + _END


def _with_preamble(export: Export, source: str, preamble: str) -> str:
    """No statement may come before the docstring or a `__future__` import."""
    tree = parse(source)
    if tree is None:
        raise refusal(export, "it must set variables or check the system, and does not parse")
    start = 0
    for statement in tree.body:
        is_docstring = statement is tree.body[0] and ast.get_docstring(tree) is not None
        is_future = isinstance(statement, ast.ImportFrom) and statement.module == "__future__"
        if is_docstring or is_future:
            start = statement.end_lineno or start
    lines = source.split("\n")
    lines.insert(start, preamble)
    return "\n".join(lines)
