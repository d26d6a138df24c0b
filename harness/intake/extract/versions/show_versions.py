"""The `name: version` blocks of scikit-learn's, pandas' and similar `show_versions()`."""

from __future__ import annotations

import re
from collections.abc import Iterator

from harness.intake.names import names
from harness.intake.report.text import NAME, VERSION, Fact, Report, Weight

_LONGEST_BLOCK = 8000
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
_HEAD = r"""
      Python [ ] dep (?: endencie )? s :?
    | INSTALLED [ ] VERSIONS
    | -{2,20} Version [ ] info -{2,20}
"""
_END = re.compile(r"```|Built with OpenMP|threadpoolctl info|</details>|^#", re.MULTILINE)
# numpy            : 1.25.1
_ROW = rf"(?P<name> {NAME} ) [ \t]{{0,40}} : [ \t]{{1,40}} (?P<version> {VERSION} ) (?! [\w-] )"


def read(report: Report) -> Iterator[Fact]:
    done = 0
    for head in report.find(_HEAD):
        start = max(done, head.end())
        limit = head.end() + _LONGEST_BLOCK
        ending = _END.search(report.text, start, limit)
        done = max(start, ending.start() if ending else limit)
        for row in report.find(_ROW, start, done):
            name = names().on_pypi(row["name"])
            if name not in _NOT_PACKAGES:
                yield report.package(row, Weight.TOOL, name)
