"""Scripts for a slowdown: against a release that was fast, or one timed line against another."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from harness.intake.blocks.block import Step
from harness.intake.proposing.composing import Composer
from harness.intake.proposing.experiment import Experiment, Script
from harness.intake.proposing.joining import code_blocks, joinings
from harness.intake.sightings import slowdowns
from harness.model.axis import package_key
from harness.model.symptom import Slower, Symptom
from harness.model.wants import as_version

_BUDGET_SECONDS = 120
_SWITCH = "TIMED"
_TIMING = """
count, seconds = timeit.Timer(timed, globals=globals()).autorange()
print("seconds:", seconds / count)
"""


def experiments(composer: Composer) -> Iterator[Experiment]:
    reading = composer.reading
    line = slowdowns.line_of_complaint(reading.report)
    blocks = [block for block in code_blocks(reading.blocks) if not block.is_inline]
    if line is None or not blocks:
        return
    with_timings = [block for block in blocks if any(step.is_timed for step in block.steps)]
    joined = next(joinings(reading.blocks, (with_timings or blocks)[0]))
    start = "".join(step.source for step in joined.steps if not step.is_timed)
    timed = [step for step in joined.steps if step.is_timed]
    timed.sort(key=lambda step: -(slowdowns.seconds_shown(step) or 0))
    by = slowdowns.factor(reading.report, timed)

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
