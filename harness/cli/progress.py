"""Progress on stderr: a line per finished cell, and on a terminal a live list of what is under way."""

from __future__ import annotations

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.live import Live
from rich.text import Text

from harness.engine.core import Engine, Options
from harness.engine.events import Doing, Done, Event, Note, Planned
from harness.model.result import Run
from harness.model.text import plain
from harness.render import words
from harness.render.terminal import run_tables, style_of

_QUIET_SECONDS = 10
_PIPE_WIDTH = 160


class Progress:
    def __init__(self) -> None:
        self._doing: dict[
            str, tuple[str, str, float]
        ] = {}  # replaced, never changed: the display's thread reads it
        self._console = Console(stderr=True, highlight=False)
        self._live = (
            Live(console=self._console, get_renderable=self._under_way, transient=True)
            if self._is_live
            else None
        )
        self._guard = threading.Lock()
        self._total = self._done = 0
        self._varying: dict[str, set[str]] = {}
        self._last_said: dict[str, float] = {}

    @property
    def _is_live(self) -> bool:
        return sys.stderr.isatty() and not self._console.is_dumb_terminal

    def _under_way(self) -> Text:
        lines = [
            f"  {what} ({time.monotonic() - since:.0f} s): {name}"
            for name, what, since in self._doing.values()
        ]
        return Text(plain("\n".join(lines[:12])), "dim", no_wrap=True, overflow="ellipsis")

    def start(self) -> None:
        if self._live:
            self._live.start()

    def stop(self) -> None:
        if self._live:
            self._live.stop()

    def _name(self, case: str, axes: dict[str, str]) -> str:
        varying = self._varying.get(case)
        return f"{case}: {words.settings({k: v for k, v in axes.items() if not varying or k in varying})}"

    def _say(self, text: str, style: str = "") -> None:
        if self._live:
            self._console.print(
                Text(plain(text), style),
                no_wrap=bool(style),
                overflow="ellipsis" if style else "fold",
            )
        else:
            print(plain(text), file=sys.stderr, flush=True)

    def _plan(self, event: Planned) -> None:
        self._total = len(event.cells)
        firsts = {cell.case.name: cell.axes for cell in reversed(event.cells)}
        for cell in event.cells:
            differing = {axis for axis, _ in cell.axes.items() ^ firsts[cell.case.name].items()}
            self._varying.setdefault(cell.case.name, set()).update(differing)

    def _update(self, event: Doing) -> None:
        cell, now = event.cell, time.monotonic()
        self._doing = {key: value for key, value in self._doing.items() if key != cell.id}
        if event.what and self._live:
            self._doing = self._doing | {
                cell.id: (self._name(cell.case.name, cell.shown), event.what, now)
            }
        elif event.what and not event.what.startswith(("resolving", "running", "on ")):
            topic = cell.id + event.what.partition(":")[0]
            if now - self._last_said.get(topic, -_QUIET_SECONDS) >= _QUIET_SECONDS:
                self._last_said[topic] = now
                self._say(f"{event.what} for {self._name(cell.case.name, cell.shown)}")

    def __call__(self, event: Event) -> None:
        with self._guard:
            if isinstance(event, Planned):
                self._plan(event)
            elif isinstance(event, Note):
                self._say(event.text)
            elif isinstance(event, Done):
                result = event.result
                self._done += 1
                self._doing = {key: value for key, value in self._doing.items() if key != result.id}
                place = f"[{self._done}/{self._total}] " if self._done <= self._total else ""
                self._say(
                    f"{place}{words.verdict_text(result)}  {self._name(result.case, result.axes)}",
                    style_of(result),
                )
            else:
                self._update(event)


@contextmanager
def engine_with_progress(options: Options) -> Iterator[Engine]:
    progress = Progress()
    progress.start()
    try:
        with Engine(options, progress) as engine:
            yield engine
    finally:
        progress.stop()


def print_run(run: Run) -> None:
    console = Console(highlight=False, width=None if sys.stdout.isatty() else _PIPE_WIDTH)
    console.line()
    with console.capture() as captured:
        for part in run_tables(run, console.width):
            console.print(part, soft_wrap=isinstance(part, Text))
    print("\n".join(line.rstrip() for line in captured.get().splitlines()))
