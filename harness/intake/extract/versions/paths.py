"""What the paths in tracebacks and logs give away."""

from __future__ import annotations

from collections.abc import Iterator

from harness.intake.report.text import VERSION, Fact, Report, Weight

# C:\Users, or D:/envs
_WINDOWS = r"(?<! [\w/] ) [A-Za-z] : (?: \\{1,2} | /(?!/) ) [^\s\\/] | \\ site-packages \\"
# /Users/ada, or _core.cpython-311-darwin.so
_MACOS = r"""
    (?<! [\w:] ) / (?: Users | opt/homebrew | Library/Frameworks ) / | -darwin\.so | \.dylib \b
"""
# /home/ada, or _core.cpython-311-x86_64-linux-gnu.so
_LINUX = r"""
      (?<! [\w:.] ) / (?: home | root | mnt | content | kaggle ) /
    | dist-packages/ | -linux-gnu | linux_x86_64
"""
# A Mac has these too.
_LIKELY_LINUX = r"/lib (?: 64 )? /python[23] | \.so \b | core [ ] dumped"
_PLATFORMS = (
    ("windows", _WINDOWS, Weight.PATH),
    ("macos", _MACOS, Weight.PATH),
    ("linux", _LINUX, Weight.PATH),
    ("linux", _LIKELY_LINUX, Weight.HINT),
)
# /python3.8/, \Python38\, -py3.8.egg or .cpython-38-
_PYTHON = r"""
    (?: [/\\] python [ ]? | [/\\] Python | -py | \.cp (?: ython- )? )
    (?P<major> [23] ) \.? (?P<minor> \d{1,2} )
    (?= [/\\] | \.egg | m?- )
"""
# site-packages/requests-2.3.0-py2.7.egg
_RELEASE_FOLDER = rf"""
    -packages [/\\]{{1,2}} (?P<name> \w{{1,60}} ) - (?P<version> {VERSION} )
    (?: -py [\w.-]{{1,40}} \.egg | \.dist-info )
"""


def read(report: Report) -> Iterator[Fact]:
    for platform, pattern, weight in _PLATFORMS:
        if found := next(report.find(pattern), None):
            yield report.fact("platform", platform, found, weight)
    for found in report.find(_PYTHON):
        yield report.fact("python", f"{found['major']}.{found['minor']}", found, Weight.PATH)
    for found in report.find(_RELEASE_FOLDER):
        yield report.package(found, Weight.PATH)
