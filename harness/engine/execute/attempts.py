"""The attempts of one cell in its environment, each observed and judged."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from harness.engine.execute.regional import check_regional_settings
from harness.engine.judge.interference import hidden_package
from harness.engine.judge.verdicts import Judged, judge_attempt
from harness.envs.backend import Installation
from harness.model.case.axis import variables_of
from harness.model.case.definition import Cell
from harness.model.results.run import Gpu, Timing
from harness.record import Record, replace
from harness.runners.base import Mode, Runner, at_once
from harness.runners.observe.observation import Observation, observe
from harness.runners.stage import Stage

_PLAIN = Mode()
_ON_A_CONSOLE = (
    "its output does not fit the code page that Windows gives a pipe, so it ran as in a console"
)


class JudgedAttempts(Record, frozen=True):
    """All that a cell's verdict rests on."""

    judged: Sequence[Judged]
    reason: str = ""  # where no single attempt shows it
    timing: Timing | None = None


class Attempts(Record):
    """Makes attempts of one cell in its environment, and judges each."""

    stage: Stage
    runner: Runner
    installation: Installation
    cell: Cell
    commit: str | None
    gpu: Gpu | None
    mode: Mode = _PLAIN
    notes: list[str] = []

    def check_settings(self) -> None:
        """Raises Skipped if the cell's locale or time zone is not in force."""
        check_regional_settings(self.cell.axes, self._run_regional_check)

    def _run_regional_check(self, arguments: Sequence[str]) -> bytes:
        with self.stage.job(self.cell, self.installation.env, self.commit, self.gpu) as job:
            program = self.runner.spell(job.inside / "regional_check.py")
            return observe(self.runner, replace(job, command=("python", program, *arguments))).log

    def make(self, await_turn: Callable[[], None] = at_once) -> Judged:
        judged = self._judged(self.mode, await_turn)
        served = judged.seen.served
        if served.had_to_wait and judged.attempt.outcome != "pass" and not served.problem:
            judged = self._judged(self.mode)  # a slow download may have run into some timeout
        if not self.mode.console and self._met_the_code_page(judged):
            self.mode = Mode(console=True)
            self.notes.append(_ON_A_CONSOLE)
            return self._judged(self.mode)
        return judged

    def under_debugger(self) -> Observation:
        return self._observed(replace(self.mode, debugger=True))

    def _judged(self, mode: Mode, await_turn: Callable[[], None] = at_once) -> Judged:
        seen = self._observed(mode, await_turn)
        if problem := hidden_package(self.cell, seen, self.installation.env, self.commit):
            seen = replace(seen, attempt=replace(seen.attempt, problem=problem))
        return judge_attempt(self.cell, seen, sandboxed=self.runner.sandboxed)

    def _observed(self, mode: Mode, await_turn: Callable[[], None] = at_once) -> Observation:
        bytecode = self.installation.bytecode
        bytecode.compile_expected()
        with (
            self.stage.job(self.cell, self.installation.env, self.commit, self.gpu) as offline,
            self.stage.serving(offline, is_isolated=self.runner.sandboxed) as job,
        ):
            seen = observe(self.runner, replace(job, mode=mode, await_turn=await_turn))
        bytecode.expect(seen.modules | seen.preloaded)
        return seen

    def _met_the_code_page(self, judged: Judged) -> bool:
        """Whether the pipe that takes its output may have kept the script from its bug.

        Most reporters use a console, which takes any text. A pipe comes first, since what it
        refuses is a common bug itself.
        """
        case = self.cell.case
        has_own_encoding = variables_of(self.cell.axes).get("PYTHONIOENCODING")
        shows_symptom = case.symptoms and judged.attempt.outcome == "fail"
        if not self.installation.env.is_windows or has_own_encoding or shows_symptom:
            return False
        if b"UnicodeEncodeError" in judged.seen.log:
            return True
        # stderr writes \\u5f00 for what it cannot encode, so such text would never be found.
        wanted = [sign.output or sign.prints or "" for sign in case.signs]
        return not "".join(wanted).isascii() and b"\\u" in judged.seen.log
