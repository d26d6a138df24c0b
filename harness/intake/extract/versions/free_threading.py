"""Signs of a free-threaded Python."""

from __future__ import annotations

from collections.abc import Iterator

from harness.intake.extract.versions.prose import clauses, weight_of
from harness.intake.report.text import Fact, Report, Weight

_MINOR = r"(?P<minor> 1[3-9] )"
_VERSION = rf"3 \. {_MINOR} (?P<micro> \. \d{{1,2}} )?"
_FROM_A_TOOL = (
    # Python 3.13.1 experimental free-threading build
    rf"{_VERSION} [\w+]{{0,6}} [ ] (?: experimental [ ] )? free-threading [ ] build",
    # lib/python3.13t/site-packages
    rf"/python {_VERSION} t /",
    # _speedups.cpython-313t-x86_64-linux-gnu.so, or conda's build h4724d56_0_cp313t
    rf"(?: \.cpython- | \.cp | _cp | \b cp ) 3 {_MINOR} t \b",
)
_IN_PROSE = (
    rf"(?<! [\d.] ) {_VERSION} (?: t \b | \+freethreaded | [ ] \(? (?i: free.?thread | no-?gil ) )",
    rf"(?i: free.?threaded [ ] (?: build [ ] of [ ] )? (?: c?python [ ] )? ) {_VERSION}",
)


def read(report: Report) -> Iterator[Fact]:
    for pattern in _FROM_A_TOOL:
        for found in report.find(pattern):
            yield report.fact("python", _value(found.groupdict()), found, Weight.BUILD)
    if not any(next(report.find(pattern), None) for pattern in _IN_PROSE):
        return
    for clause in clauses(report):
        # It outweighs the plain number, which other readers find in the same words.
        weight = Weight.WORKED if weight_of(clause) is Weight.WORKED else Weight.BUILD
        for pattern in _IN_PROSE:
            for found in report.find(pattern, *clause.span()):
                yield report.fact("python", _value(found.groupdict()), found, weight)


def _value(parts: dict[str, str | None]) -> str:
    return f"3.{parts['minor']}{parts.get('micro') or ''}t"
