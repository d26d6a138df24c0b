"""What tools print as they start or install: Python, pytest, pip, Ultralytics and Paddle."""

from __future__ import annotations

from collections.abc import Iterator

from harness.intake.report.text import NAME, PYTHON, VERSION, Fact, Report, Weight

_SYSTEMS = {"linux": "linux", "win32": "windows", "darwin": "macos"}

_PYTHON_BANNERS = (
    # Python 3.8.5 (default, Sep  4 2020), or `sys.version` alone
    rf"""
    (?: Python [ ] | ^ ) (?P<version> {PYTHON} )
    (?= [ ] \( (?: default | main | tags ) | [ ] \| [ ]? (?: packaged | Anaconda | Continuum ) )
    """,
    # Ultralytics YOLOv8.0.20 Python-3.9.16 torch-1.13.1
    rf"Python- (?P<version> {PYTHON} ) (?= [ ] torch- )",
    # platform linux -- Python 3.7.5, pytest-5.3.2
    rf"-- [ ] Python [ ] (?P<version> {PYTHON} )",
)
_PLATFORM_BANNERS = (
    # [GCC 8.4.0] on linux
    r"\] [ ] on [ ] (?P<system> linux | win32 | darwin ) \b",
    # platform linux -- Python 3.7.5
    r"platform [ ] (?P<system> linux | win32 | darwin ) [ ] -- [ ] Python",
)
_PACKAGE_BANNERS = (
    # Ultralytics YOLOv8.0.20 Python-3.9.16 torch-1.13.1
    rf"\b (?P<name> Ultralytics ) [ ] (?: YOLOv )? (?P<version> {VERSION} )",
    rf"(?<= \d [ ] ) (?P<name> torch ) - (?P<version> {VERSION} )",
    # Python 3.7.5, pytest-5.3.2, py-1.8.1
    rf"(?<= \d ,[ ] ) (?P<name> pytest ) - (?P<version> {VERSION} )",
    # Running Sphinx v3.3.0
    rf"Running [ ] (?P<name> Sphinx ) [ ] v (?P<version> {VERSION} )",
)
# Driver API Version: 12.0, Runtime API Version: 11.8
_PADDLE_CUDA = r"Runtime [ ] API [ ] Version: [ ] (?P<cuda> \d{1,2} \. \d )"
# Successfully installed six-1.16.0 tqdm-4.62.0
_PIP_INSTALLED = r"Successfully [ ] installed [ ] .{1,20000}"
_INSTALLED_RELEASE = rf"(?P<name> {NAME}? ) - (?P<version> {VERSION} ) (?! \S )"
# Requirement already satisfied: six>=1.5 in /env/lib/site-packages (1.16.0)
_PIP_SATISFIED = rf"""
    already [ ] satisfied: [ ] (?P<name> {NAME} ) \S{{0,60}}
    [ ] in [ ] \S .{{1,400}}? \( (?P<version> {VERSION} ) \) $
"""


def read(report: Report) -> Iterator[Fact]:
    for pattern in _PYTHON_BANNERS:
        for found in report.find(pattern):
            yield report.package(found, Weight.TOOL, "python")
    for pattern in _PLATFORM_BANNERS:
        for found in report.find(pattern):
            yield report.fact("platform", _SYSTEMS[found["system"]], found, Weight.TOOL)
    for pattern in _PACKAGE_BANNERS:
        for found in report.find(pattern):
            yield report.package(found, Weight.TOOL)
    for found in report.find(_PADDLE_CUDA):
        yield report.fact("cuda", found["cuda"], found, Weight.TOOL)
    for line in report.find(_PIP_INSTALLED):
        for found in report.find(_INSTALLED_RELEASE, *line.span()):
            yield report.package(found, Weight.PATH)
    for found in report.find(_PIP_SATISFIED):
        yield report.package(found, Weight.PATH)
