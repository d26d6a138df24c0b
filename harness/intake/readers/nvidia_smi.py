"""`nvidia-smi`. Its CUDA version is the driver's ceiling, and never the framework's."""

from __future__ import annotations

from collections.abc import Iterator

from harness.intake.report import Fact, Report, Weight


def read(report: Report) -> Iterator[Fact]:
    for head in report.find(r"Driver Version: ?([\d.]{3,12}) {1,30}CUDA Version: ?(\d{1,2}\.\d)"):
        yield report.fact("driver", f"{head[1]}, for CUDA up to {head[2]}", head, Weight.TOOL)
    for row in report.find(
        r"\| {1,4}\d {1,3}((?:NVIDIA|GeForce|Tesla|Quadro)[\w .-]{1,30}?) {1,30}(On|Off|WDDM|TCC)\b"
    ):
        yield report.fact("gpu", row[1].rstrip(". "), row, Weight.TOOL)
        if row[2] in ("WDDM", "TCC"):
            yield report.fact("platform", "windows", row, Weight.PATH)
