"""`nvidia-smi`. Its CUDA version is the driver's ceiling, and never the framework's."""

from __future__ import annotations

from collections.abc import Iterator

from harness.intake.report.text import Fact, Report, Weight

# | NVIDIA-SMI 525.85   Driver Version: 525.85   CUDA Version: 12.0 |
_HEAD = r"""
    Driver [ ] Version: [ ]? (?P<driver> [\d.]{3,12} ) [ ]{1,30}
    CUDA [ ] Version: [ ]? (?P<ceiling> \d{1,2} \. \d )
"""
# |   0  NVIDIA GeForce ...  WDDM |
_CARD = r"""
    \| [ ]{1,4} \d [ ]{1,3}
    (?P<card> (?: NVIDIA | GeForce | Tesla | Quadro ) [\w .-]{1,30}? ) [ ]{1,30}
    (?P<mode> On | Off | WDDM | TCC ) \b
"""
_WINDOWS_MODES = ("WDDM", "TCC")


def read(report: Report) -> Iterator[Fact]:
    for head in report.find(_HEAD):
        driver = f"{head['driver']}, for CUDA up to {head['ceiling']}"
        yield report.fact("driver", driver, head, Weight.TOOL)
    for row in report.find(_CARD):
        yield report.fact("gpu", row["card"].rstrip(". "), row, Weight.TOOL)
        if row["mode"] in _WINDOWS_MODES:
            yield report.fact("platform", "windows", row, Weight.PATH)
