"""Progress on stderr: a line per finished cell, and on a terminal a list of what is under way."""

from __future__ import annotations

import math
import sys
import threading
import time

from rich.console import Console
from rich.live import Live
from rich.text import Text

from harness.engine.events import Doing, Done, Event, Note, Planned
from harness.model.case.axis import Axes
from harness.model.text.display import plain
from harness.record import Record
from harness.render import words
from harness.render.terminal import style_of

_QUIET_SECONDS = 10  # between two lines about one slow step, in a log
_MOST_LIVE_LINES = 12


class _Step(Record, frozen=True):
    """What one cell is doing now, and since when."""

    cell_name: str
    what: str
    since: float


class Progress:
    """A listener, and a context manager for its live display."""

    def __init__(self) -> None:
        self._steps: dict[str, _Step] = {}  # by cell id
        self._console = Console(stderr=True, highlight=False)
        self._live: Live | None = None
        if sys.stderr.isatty() and not self._console.is_dumb_terminal:
            self._live = Live(console=self._console, get_renderable=self._under_way, transient=True)
        self._guard = threading.Lock()
        self._total = 0
        self._done = 0
        self._varying: dict[str, set[str]] = {}  # by case: the axes in which its cells differ
        self._said: set[str] = set()
        self._last_said: dict[str, float] = {}

    def __enter__(self) -> Progress:
        if self._live:
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def stop(self) -> None:
        if self._live:
            self._live.stop()

    def __call__(self, event: Event) -> None:
        with self._guard:
            match event:
                case Planned():
                    self._planned(event)
                case Doing():
                    self._doing(event)
                case Done():
                    self._finished(event)
                case Note():
                    self._say(event.text)

    def _under_way(self) -> Text:
        steps = list(self._steps.values())  # a copy, since the display has a thread of its own
        lines = []
        for step in steps[:_MOST_LIVE_LINES]:
            lines.append(f"  {step.what} ({time.monotonic() - step.since:.0f} s): {step.cell_name}")
        return Text(plain("\n".join(lines)), "dim", no_wrap=True, overflow="ellipsis")

    def _name(self, case: str, axes: Axes) -> str:
        if varying := self._varying.get(case):
            axes = {key: value for key, value in axes.items() if key in varying}
        return f"{case}: {words.settings(axes)}"

    def _say(self, text: str, style: str = "") -> None:
        if not self._live:
            print(plain(text), file=sys.stderr, flush=True)
        elif style:
            self._console.print(Text(plain(text), style), no_wrap=True, overflow="ellipsis")
        else:
            self._console.print(Text(plain(text)), overflow="fold")

    def _planned(self, event: Planned) -> None:
        self._total = len(event.cells)
        firsts: dict[str, Axes] = {}
        for cell in event.cells:
            first = firsts.setdefault(cell.case.name, cell.axes)
            differing = {key for key, _ in cell.axes.items() ^ first.items()}
            self._varying.setdefault(cell.case.name, set()).update(differing)

    def _doing(self, event: Doing) -> None:
        cell = event.cell
        name = self._name(cell.case.name, cell.shown)
        now = time.monotonic()
        self._steps.pop(cell.id, None)
        if event.what and self._live:
            self._steps[cell.id] = _Step(name, event.what, now)
        elif event.is_slow:
            topic = cell.id + event.what.partition(":")[0]
            if now - self._last_said.get(topic, -math.inf) >= _QUIET_SECONDS:
                self._last_said[topic] = now
                self._say(
                    f"{event.what} ({name})" if ":" in event.what else f"{event.what} for {name}"
                )

    def _finished(self, event: Done) -> None:
        result = event.result
        self._done += 1
        self._steps.pop(result.id, None)
        name = self._name(result.case, result.axes)
        if self._done == self._total:  # a search may follow, which varies other axes
            self._varying.clear()
        if event.no_evidence:
            self._say(f"no evidence  {name}: {event.no_evidence}", "dim")
            return
        line = f"{event.word or words.verdict_text(result)}  {name}"
        if self._done <= self._total:
            line = f"[{self._done}/{self._total}] {line}"
        elif result.verdict not in ("pass", "fail"):  # a search has no table with the reason
            line += f": {result.reason}"
        if line not in self._said:  # a search meets many of its results again
            self._said.add(line)
            self._say(line, "" if event.word else style_of(result))
