"""Where a report comes from: a file, stdin, a notebook or an issue."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import IO, Any

from harness.errors import BadInput
from harness.intake.github import read_issue
from harness.intake.report import Report
from harness.workspace.text import decode

MAX_BYTES = 2 * 2**20
MAX_NOTEBOOK_BYTES = 50 * 2**20


def _joined(text: Any) -> str:
    return "".join(text) if isinstance(text, list) else str(text or "")


def _notebook_parts(notebook: dict[str, Any]) -> Iterator[str]:
    """The code up to the first cell that raised is one script. Pictures are left out."""
    cells = notebook["cells"]
    yield from (
        _joined(cell.get("source")) for cell in cells if cell.get("cell_type") == "markdown"
    )
    code, outputs, failed = [], [], False
    for cell in (cell for cell in cells if cell.get("cell_type") == "code"):
        source = _joined(cell.get("source"))
        if not failed and not source.startswith(("%%bash", "%%sh", "%%html", "%%writefile")):
            code.append(source)
        for output in cell.get("outputs", ()):
            outputs.append(_joined(output.get("text") or output.get("data", {}).get("text/plain")))
            if output.get("output_type") == "error":
                outputs += [
                    *output.get("traceback", ()),
                    f"{output.get('ename')}: {output.get('evalue')}",
                ]
                failed = True
    yield "```python\n" + "\n".join(code) + "\n```"
    yield "```log\n" + "\n".join(outputs) + "\n```"
    if version := notebook.get("metadata", {}).get("language_info", {}).get("version"):
        yield f"Python version: {version}"


def _from_bytes(data: bytes, name: str) -> Report:
    try:
        text = decode(data)
    except ValueError:
        text = data.decode("utf-8", "replace")  # a few bytes of another encoding, from a console
        if "\0" in text or text.count("\ufffd") > len(text) // 10:
            raise BadInput(f"{name}: this is not a text file. Save the report as text.") from None
    if (
        sum(character < " " and character not in "\n\t\x1b\x08" for character in text[:4000])
        > len(text[:4000]) // 20
    ):
        raise BadInput(f"{name}: this is not a text file. Save the report as text.")
    if name.endswith(".ipynb") or (text.lstrip().startswith("{") and '"nbformat"' in text):
        try:
            text = "\n\n".join(_notebook_parts(json.loads(text)))
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            raise BadInput(
                f"{name}: this notebook cannot be read ({error}). Save it again from Jupyter."
            ) from None
    return Report(text.encode("utf-8", "replace").decode())


def read_report(source: str, stdin: IO[bytes]) -> Report:
    if source.startswith(("http://", "https://")):
        report = read_issue(source)
    else:
        limit = MAX_NOTEBOOK_BYTES if source.endswith(".ipynb") else MAX_BYTES
        try:
            with stdin if source == "-" else open(source, "rb") as file:
                data = file.read(limit + 1)
        except OSError as error:
            raise BadInput(
                f"{source}: cannot be read: {error.strerror}. "
                "Give a file, an issue's address, or -."
            ) from None
        if len(data) > limit:
            raise BadInput(
                f"{source}: the report is over the limit of {limit // 2**20} MB. Cut its logs down."
            )
        report = _from_bytes(data, "stdin" if source == "-" else source)
    if len(report.original) > MAX_BYTES:
        raise BadInput(f"{source}: the report's text is over the limit of 2 MB. Cut its logs down.")
    return report
