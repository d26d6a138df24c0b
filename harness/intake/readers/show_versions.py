"""The `name: version` blocks of scikit-learn's, pandas' and similar `show_versions()`."""

from __future__ import annotations

import re
from collections.abc import Iterator

from harness.intake.names import names
from harness.intake.report import NAME, VERSION, Fact, Report, Weight

_NOT_PACKAGES = {
    "version",
    "commit",
    "os-release",
    "python-bits",
    "lc-all",
    "lang",
    "locale",
    "libhdf5",
    "libnetcdf",
}
_HEADS = r"Python dep(?:endencie)?s:?|INSTALLED VERSIONS|-{2,20}Version info-{2,20}"
_ENDS = re.compile(r"```|Built with OpenMP|threadpoolctl info|</details>|^#", re.MULTILINE)


def read(report: Report) -> Iterator[Fact]:
    done = 0
    for head in report.find(_HEADS):
        start = max(done, head.end())
        ending = _ENDS.search(report.text, start, head.end() + 8000)
        done = max(start, ending.start() if ending else head.end() + 8000)
        for row in report.find(
            rf"({NAME})[ \t]{{0,40}}:[ \t]{{1,40}}({VERSION})(?![\w-])", start, done
        ):
            if (name := names().on_pypi(row[1])) not in _NOT_PACKAGES:
                yield report.package(name, row[2], row, Weight.TOOL)
