"""What the paths in tracebacks and logs give away."""

from __future__ import annotations

from collections.abc import Iterator

from harness.intake.report import VERSION, Fact, Report, Weight

_PLATFORMS = (
    ("windows", r"(?<![\w/])[A-Za-z]:(?:\\{1,2}|/(?!/))[^\s\\/]|[\\]site-packages\\", Weight.PATH),
    (
        "macos",
        r"(?<![\w:])/(?:Users|opt/homebrew|Library/Frameworks)/|-darwin\.so|\.dylib\b",
        Weight.PATH,
    ),
    (
        "linux",
        r"(?<![\w:.])/(?:home|root|mnt|content|kaggle)/|dist-packages/|-linux-gnu|linux_x86_64",
        Weight.PATH,
    ),
    ("linux", r"/lib(?:64)?/python[23]|\.so\b|core dumped", Weight.HINT),
)


def read(report: Report) -> Iterator[Fact]:
    for platform, pattern, weight in _PLATFORMS:
        if found := next(report.find(pattern), None):
            yield report.fact("platform", platform, found, weight)
    for found in report.find(
        r"(?:[/\\]python ?|[/\\]Python|-py|\.cp(?:ython-)?)([23])\.?(\d{1,2})(?=[/\\]|\.egg|m?-)"
    ):
        yield report.fact("python", f"{found[1]}.{found[2]}", found, Weight.PATH)
    for found in report.find(
        rf"-packages[/\\]{{1,2}}(\w{{1,60}})-({VERSION})(?:-py[\w.-]{{1,40}}\.egg|\.dist-info)"
    ):
        yield report.package(found[1], found[2], found, Weight.PATH)
