"""`LABEL version: X` lines: `transformers-cli env`, Paddle's `summary_env`, and issue templates."""

from __future__ import annotations

from collections.abc import Iterator

from harness.intake.names import names
from harness.intake.report import NAME, PYTHON, VERSION, Fact, Report, Weight, platform_in

_LABEL = r"(?:[ _]?(?i:version)|版本号?)(?: \([\w?/ ]{1,30}\))?\*{0,2} ?[:=]\*{0,2}\s{0,4}`?v?"
_SYSTEM = (
    r"(?<![\w-])"
    r"(?i:os|platform|machine|operating system|system environment|os platform and distribution)"
)
_SYSTEM += "|系统环境|操作系统"


def read(report: Report) -> Iterator[Fact]:
    for row in report.find(rf"(`?)({NAME}?)`?{_LABEL}({VERSION})"):
        if row[2].lower() == "python" or row[1] or report.knows(row[2]):
            name = names().on_pypi(row[2])
            is_gpu = (
                name == "paddlepaddle"
                and "With CUDA: True" in report.text[row.end() : row.end() + 60]
            )
            yield report.package(name + "-gpu" * is_gpu, row[3], row, Weight.TOOL)
    for row in report.find(rf"(?<![\w/-])[Pp]ython {{0,30}}: {{1,30}}({PYTHON})"):
        yield report.fact("python", row[1], row, Weight.TOOL)
    for row in report.find(
        rf"(?:{_SYSTEM})(?: ?\([^)\n]{{1,60}}\))?"
        rf"(?: ?(?i:version))?\*{{0,2}} {{0,30}}:(?=(.{{1,40}}))"
    ):
        if platform := platform_in(row[1]):
            yield report.fact("platform", platform, row, Weight.TOOL)
    for row in report.find(rf"(?i:cuda)(?:/cuDNN)?{_LABEL}(\d{{1,2}}\.\d)"):
        if "Driver Version" not in report.text[max(0, row.start() - 50) : row.start()]:
            yield report.fact("cuda", row[1], row, Weight.PROSE)
