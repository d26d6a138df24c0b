"""Scripts for a slowdown: against a release that was fast, or one timed line against another."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence

from harness.intake.report.blocks.block import Step
from harness.intake.report.text import Report
from harness.intake.scripts.composer import Composer
from harness.intake.scripts.experiment import Experiment, Script
from harness.intake.scripts.joins import code_blocks, joinings
from harness.model.case.axis import package_key
from harness.model.case.package_spec import as_version
from harness.model.case.symptom import Slower, Symptom

_BUDGET_SECONDS = 120
_SWITCH = "TIMED"
_TIMING = """
count, seconds = timeit.Timer(timed, globals=globals()).autorange()
print("seconds:", seconds / count)
"""


USUAL_FACTOR = 3.0
_LEAST_FACTOR = 1.5

_SLOW = r"""
    (?i: \b (?: slow (?: er | ly | down )? | crawls | performance [ ] regression | perf: ) (?! \w )
       | takes [ ] (?: much [ ] longer | forever | ages | minutes | several [ ] seconds ) )
    | 变慢 | 很慢 | 太慢
"""
_FACTOR = r"(?P<factor> \d{1,6} (?: \.\d+ )? ) [ ]? (?: x | × | times ) [ ] (?: slower | longer )"
# 1.2 ms ± 31 µs per loop
_TIME = re.compile(r"(?P<number>\d{1,9}(?:\.\d{1,9})?) ?(?P<prefix>[nuµμm]?)s\b")
_SECONDS_IN = {"": 1, "m": 1e-3, "u": 1e-6, "µ": 1e-6, "μ": 1e-6, "n": 1e-9}


def experiments(composer: Composer) -> Iterator[Experiment]:
    reading = composer.reading
    line = line_of_complaint(reading.report)
    blocks = [block for block in code_blocks(reading.blocks) if not block.is_inline]
    if line is None or not blocks:
        return
    with_timings = [block for block in blocks if any(step.is_timed for step in block.steps)]
    joined = next(joinings(reading.blocks, (with_timings or blocks)[0]))
    start = "".join(step.source for step in joined.steps if not step.is_timed)
    timed = [step for step in joined.steps if step.is_timed]
    timed.sort(key=lambda step: -(seconds_shown(step) or 0))
    by = factor(reading.report, timed)

    def experiment(body: str, than: tuple[str, str], env: dict[str, str]) -> Experiment:
        return Experiment(
            script=Script(body),
            symptom=Symptom(slower=Slower((than,), by, _BUDGET_SECONDS)),
            env=env,
            script_line=joined.line,
            symptom_line=line,
            repairs=joined.repairs,
        )

    if fast_release := _fast_release(composer):
        timing = f"timed = {timed[0].source.strip()!r}{_TIMING}" if timed else ""
        yield experiment(start + timing, fast_release, {})
    if len(timed) > 1:
        body = start + _choosing_between(timed) + _TIMING
        yield experiment(body, (f"env.{_SWITCH}", "fast"), {_SWITCH: "slow"})


def _fast_release(composer: Composer) -> tuple[str, str] | None:
    for package in filter(None, [composer.subject, *composer.reading.packages]):
        for version in filter(as_version, composer.reading.other_versions(package, worked=True)):
            return package_key(package), version
    return None


def _choosing_between(timed: Sequence[Step]) -> str:
    lines = {"slow": timed[0].source.strip(), "fast": timed[-1].source.strip()}
    return f"timed = {lines!r}[os.environ[{_SWITCH!r}]]"


def line_of_complaint(report: Report) -> int | None:
    found = next(report.find(_SLOW), None)
    return report.line_at(found.start()) if found else None


def seconds_shown(step: Step) -> float | None:
    found = _TIME.search(step.shown)
    return float(found["number"]) * _SECONDS_IN[found["prefix"]] if found else None


def factor(report: Report, timed: Sequence[Step]) -> float:
    """Halfway to the reported ratio on a log scale, since another machine gives another ratio."""
    times = list(filter(None, map(seconds_shown, timed)))
    if said := next(report.find(_FACTOR), None):
        reported = float(said["factor"])
    elif len(times) > 1:
        reported = max(times) / min(times)
    else:
        return USUAL_FACTOR
    return max(_LEAST_FACTOR, round(math.sqrt(reported), 1))
