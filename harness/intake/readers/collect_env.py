"""What torch's `collect_env` alone says.

Its other lines are labelled versions, or rows of pip and conda.
"""

from __future__ import annotations

from collections.abc import Iterator

from harness.intake.report import Fact, Report, Weight


def read(report: Report) -> Iterator[Fact]:
    for built in report.find(r"CUDA used to build PyTorch: (?:(\d{1,2}\.\d)|None)"):
        yield report.fact("cuda", built[1] or "", built, Weight.BUILD)
    for gpu in report.find(
        r"GPU (?:0|models and configuration): "
        r"((?:NVIDIA|GeForce|Tesla|Quadro)(?: (?!GPU|Nvidia)[\w-]{1,20}){1,4})"
    ):
        yield report.fact("gpu", gpu[1], gpu, Weight.TOOL)
