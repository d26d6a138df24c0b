"""Slow work behind a tool call. A client gives up on a call after about a minute."""

from __future__ import annotations

import itertools
import time
from collections.abc import Awaitable, Callable
from concurrent import futures
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import anyio
import anyio.to_thread

from harness.engine.events import Doing, Event, Listener, Note
from harness.errors import BadInput, Interrupted
from harness.model.text.display import one_line
from harness.system.cancellation import Cancellation, Deadline

Document = dict[str, Any]
Progress = Callable[[float, str], Awaitable[None]]  # takes the seconds so far, and the step

SECONDS_FOR_A_CALL = 45
_SECONDS_BETWEEN_REPORTS = 1
_MOST_AT_ONCE = 4
_MOST_KEPT = 100


class Job:
    """One piece of work in the background, with the last step that it told of."""

    def __init__(
        self, name: str, work: Callable[[Listener], Document], pool: ThreadPoolExecutor
    ) -> None:
        self.name = name
        self.step = "waiting to start"
        self.started = time.monotonic()
        self.cancellation = Cancellation()
        self.future = pool.submit(self._run, work)

    def _run(self, work: Callable[[Listener], Document]) -> Document:
        with self.cancellation.applied():
            try:
                return work(self._listen)
            except KeyboardInterrupt:  # how the API ends when it is cancelled
                raise Interrupted("the job was cancelled") from None

    def _listen(self, event: Event) -> None:
        match event:
            case Note(text) | Doing(what=text) if text:
                self.step = one_line(text, 120)


class Jobs:
    """The jobs of one server. Closing it cancels them."""

    def __init__(self, seconds_for_a_call: float = SECONDS_FOR_A_CALL) -> None:
        self._seconds_for_a_call = seconds_for_a_call
        self._pool = ThreadPoolExecutor(_MOST_AT_ONCE)
        self._jobs: dict[str, Job] = {}
        self._numbers = itertools.count(1)

    def start(self, work: Callable[[Listener], Document]) -> str:
        """Gives the job's name."""
        name = f"job-{next(self._numbers)}"
        self._jobs[name] = Job(name, work, self._pool)
        for old in list(self._jobs.values())[:-_MOST_KEPT]:
            if old.future.done():
                del self._jobs[old.name]
        return name

    async def wait(self, name: str, report: Progress) -> Document:
        """The job's result; or, once a call's time is over, its name and its progress."""
        job = self._jobs.get(name)
        if job is None:
            raise BadInput(
                f"there is no job '{one_line(name, 40)}'. Give the `job` of an earlier result."
            )
        deadline = Deadline(self._seconds_for_a_call)
        while True:
            pause = min(_SECONDS_BETWEEN_REPORTS, deadline.seconds_left)
            await anyio.to_thread.run_sync(futures.wait, [job.future], pause)
            if job.future.done():
                return job.future.result()
            seconds = time.monotonic() - job.started
            if deadline.has_passed:
                step = "It goes on. Call `wait` with this job."
                return {"job": name, "progress": job.step, "seconds": round(seconds), "next": step}
            await report(seconds, job.step)

    def close(self) -> None:
        for job in self._jobs.values():
            job.cancellation.cancel()
        self._pool.shutdown(cancel_futures=True)
