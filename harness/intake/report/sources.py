"""Where a report comes from: a file, stdin, a notebook or an issue."""

from __future__ import annotations

import json
import logging
import re
from collections.abc import Iterator, Sequence
from typing import IO, Any

from harness.errors import BadInput
from harness.intake.report.github import REPLY_MARK, as_report, read_issue
from harness.intake.report.text import Report
from harness.intake.services import Services
from harness.workspace.text import StrayBytes, decode

_MEGABYTE = 2**20
MAX_BYTES = 2 * _MEGABYTE
MAX_NOTEBOOK_BYTES = 50 * _MEGABYTE  # most of a notebook is pictures, which are left out

_STDIN = "-"
log = logging.getLogger(__name__)
_START_OF_A_SAVED_ISSUE = re.compile(r'\s*\{\s*"issue"\s*:\s*\{')
# A notebook cell that starts with one of these holds no Python.
_OTHER_LANGUAGE_MAGICS = ("%%bash", "%%sh", "%%html", "%%writefile")

_JsonObject = dict[str, Any]


def read_report(source: str, stdin: IO[bytes], services: Services) -> Report:
    """The report at `source`: a path, an issue's address, or `-` for stdin."""
    if source.startswith(("http://", "https://")):
        report = read_issue(source, services.http)
    else:
        name = "stdin" if source == _STDIN else source
        report = _from_bytes(_read_bytes(source, stdin), name)
    if len(report.original) > MAX_BYTES:
        raise BadInput(f"{source}: the report's text is over the limit of 2 MB. Cut its logs down.")
    return report


def _read_bytes(source: str, stdin: IO[bytes]) -> bytes:
    limit = MAX_NOTEBOOK_BYTES if source.endswith(".ipynb") else MAX_BYTES
    try:
        with _open(source, stdin) as file:
            data = file.read(limit + 1)
    except OSError as error:
        fix = "Give a file, an issue's address, or -."
        raise BadInput(f"{source}: cannot be read: {error.strerror}. {fix}") from None
    if len(data) > limit:
        problem = f"the report is over the limit of {limit // _MEGABYTE} MB"
        raise BadInput(f"{source}: {problem}. Cut its logs down.")
    return data


def _open(source: str, stdin: IO[bytes]) -> IO[bytes]:
    if source == _STDIN:
        return stdin
    return open(source, "rb")


def _from_bytes(data: bytes, name: str) -> Report:
    try:
        text = decode(data)
    except StrayBytes as error:  # as when a console's output is pasted into a report
        log.warning("%s: %s They are read as U+FFFD.", name, error)
        text = error.text
    except ValueError:
        raise BadInput(f"{name}: this is not a text file. Save the report as text.") from None
    if _is_notebook(text, name):
        text = _notebook_text(text, name)
    return _saved_issue(text, name) or Report(text.partition(REPLY_MARK)[0])


def _saved_issue(text: str, name: str) -> Report | None:
    """From `repro github fetch`, a workflow's event, `gh issue view --json` or GitHub's API.

    None for any other text.
    """
    try:
        saved = json.loads(text)
        issue = saved if "body" in saved else saved["issue"]
        comments = saved.get("comments")  # the API gives only their number
        url = str(issue.get("html_url") or issue.get("url") or "")
        return as_report(url, issue, comments if isinstance(comments, list) else ())
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        if not (name.endswith(".json") and _START_OF_A_SAVED_ISSUE.match(text)):
            return None
        fix = "Save it again with `repro github fetch`."
        raise BadInput(f"{name}: this saved issue cannot be read ({error}). {fix}") from None


def _is_notebook(text: str, name: str) -> bool:
    if name.endswith(".ipynb"):
        return True
    return text.lstrip().startswith("{") and '"nbformat"' in text


def _notebook_text(json_text: str, name: str) -> str:
    """A notebook as the Markdown that its author might have written in an issue."""
    try:
        notebook = json.loads(json_text)
        text = "\n\n".join(_notebook_parts(notebook))
    # The notebook's structure is not checked first, so JSON of another shape raises any of these.
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        fix = "Save it again from Jupyter."
        raise BadInput(f"{name}: this notebook cannot be read ({error}). {fix}") from None
    # JSON can spell half of a surrogate pair, which could not be written to a case's files.
    return text.encode("utf-8", "replace").decode()


def _notebook_parts(notebook: _JsonObject) -> Iterator[str]:
    """The prose, the script, the output and the Python version. Pictures are left out."""
    code_cells = []
    for cell in notebook["cells"]:
        kind = cell.get("cell_type")
        if kind == "markdown":
            yield _joined(cell.get("source"))
        elif kind == "code":
            code_cells.append(cell)

    yield _fenced("python", _script_parts(code_cells))
    yield _fenced("log", _output_parts(code_cells))

    language = notebook.get("metadata", {}).get("language_info", {})
    version = language.get("version")
    if version:
        yield f"Python version: {version}"


def _script_parts(code_cells: Sequence[_JsonObject]) -> Iterator[str]:
    """The Python of each cell, up to and including the first that raised."""
    for cell in code_cells:
        source = _joined(cell.get("source"))
        if not source.startswith(_OTHER_LANGUAGE_MAGICS):
            yield source
        if any(_is_error(output) for output in cell.get("outputs", ())):
            return


def _output_parts(code_cells: Sequence[_JsonObject]) -> Iterator[str]:
    for cell in code_cells:
        for output in cell.get("outputs", ()):
            # What was printed is under `text`, and the value of a cell under `data`.
            text = output.get("text") or output.get("data", {}).get("text/plain")
            yield _joined(text)
            if _is_error(output):
                yield from output.get("traceback", ())
                yield f"{output.get('ename')}: {output.get('evalue')}"


def _is_error(output: _JsonObject) -> bool:
    return output.get("output_type") == "error"


def _joined(text: Any) -> str:
    """A notebook stores a text as one string, or as a list of its lines."""
    if isinstance(text, list):
        return "".join(text)
    return str(text or "")


def _fenced(language: str, parts: Iterator[str]) -> str:
    body = "\n".join(parts)
    return f"```{language}\n{body}\n```"
