"""Signs of another Python than CPython.

Python 3.10.14 [PyPy 7.3.16 with GCC 10.2.1]
"""

from __future__ import annotations

from collections.abc import Iterator

from harness.intake.report.text import Fact, Report, Weight

_NAMES = {"pypy": "PyPy", "graalpy": "GraalPy", "pyodide": "Pyodide"}
_SIGN = rf"(?i: (?<! [a-z] ) (?P<name> {'|'.join(_NAMES)} ) (?! [a-z] ) )"


def read(report: Report) -> Iterator[Fact]:
    for found in report.find(_SIGN):
        yield report.fact("implementation", _NAMES[found["name"].lower()], found, Weight.PROSE)
