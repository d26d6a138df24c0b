"""A test that runs the script in a process of its own, for a symptom that needs one."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from harness.errors import BadInput
from harness.export.script import source_of
from harness.export.shared import Export
from harness.model.case.symptom import Symptom
from harness.model.text.literal import portable_pattern

_TEST = """\
import os
import re
import signal
import subprocess
import sys

import pytest

SCRIPT = {script}


def shows_the_bug(run):
    return {shows_the_bug}


def is_healthy(run):
    return {is_healthy}


{marks}def {name}(tmp_path):
    # A process of its own, so that a crash or a hang fails this test and not the whole session.
    script = tmp_path / {filename!r}
    script.write_text(SCRIPT, encoding="utf-8")
    run = subprocess.run(
        [sys.executable, script.name],
        cwd=tmp_path,
        env={{**os.environ, **{variables!a}}},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        errors="replace",
        timeout={timeout:g},
    )
    assert not shows_the_bug(run), run.stdout + run.stderr
    assert is_healthy(run), run.stdout + run.stderr
"""
_ON_ONE_SYSTEM = '@pytest.mark.skipif(sys.platform != {0!r}, reason="the bug needs this system")\n'
_PLATFORMS = {"windows": "win32", "macos": "darwin"}
_ENDS_WELL = 'run.returncode == 0 and "Exception in thread" not in run.stderr'


def wrapper_test(export: Export, name: str) -> str:
    case = export.case
    text = _TEST.format(
        script=_literal(source_of(export)),
        shows_the_bug=_any_of([sign for sign in case.symptoms if not sign.hang]) or "False",
        is_healthy=_any_of(case.healthy) or _ENDS_WELL,
        marks=marks_of(export),
        name=name,
        filename=export.cell.script.rpartition("/")[2],
        variables=export.variables,
        timeout=case.timeout,
    )
    code = text.partition("\n\n\ndef shows_the_bug(run):")[2]
    for module in ("re", "signal", "pytest"):
        if f"{module}." not in code:
            text = text.replace(f"import {module}\n", "", 1)
    return text.replace("sys\n\n\nSCRIPT", "sys\n\nSCRIPT", 1)


def marks_of(export: Export) -> str:
    system = _PLATFORMS.get(export.lock.target.platform)
    return _ON_ONE_SYSTEM.format(system) if system else ""


def _literal(source: str) -> str:
    """As it was written, wherever Python's quotes allow that."""
    source = source.rstrip() + "\n"
    for quotes in ('"""', "'''"):
        if quotes not in source and "\r" not in source:
            return f"r{quotes}\n{source}{quotes}"
    return ascii(source)


def _any_of(signs: Sequence[Symptom]) -> str:
    entries = [" and ".join(_conditions(sign)) for sign in signs]
    return " or ".join(f"({entry})" if len(entries) > 1 else entry for entry in entries)


def _conditions(sign: Symptom) -> Iterator[str]:
    # Text does not show a base class, so the message decides wherever there is one.
    name = (sign.exception or sign.warning or "").rpartition(".")[2]
    if sign.message:
        yield _search(rf"\w: .*(?:{sign.message.removeprefix('^')})", "run.stderr")
    elif name in ("Warning", "Exception", "BaseException"):
        yield _search(r"\w+Warning: " if sign.warning else "^Traceback ", "run.stderr")
    elif name:
        yield _search(rf"\b{name}(?:: |$)", "run.stderr")
    if sign.output:
        yield _search(sign.output, "run.stdout + run.stderr")
    if sign.prints:
        yield _search(portable_pattern(sign.prints), "run.stdout")
    if sign.signal:
        yield f"run.returncode == -signal.{sign.signal}"
    if sign.exit_code is not None:
        yield f"run.returncode % 2**32 == {sign.exit_code % 2**32}"


def _search(pattern: str, text: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        fix = "Write the symptom in the syntax of Python's `re`."
        raise BadInput(f"a test cannot search for '{pattern}': {error}. {fix}") from None
    return f"re.search({pattern!a}, {text}, re.MULTILINE)"
