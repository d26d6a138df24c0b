"""Every error that a user can meet. Each owns its exit code, and says what to do next."""

from __future__ import annotations

import copy
import difflib
from collections.abc import Iterable

_MAX_CHOICES_SHOWN = 30


class HarnessError(Exception):
    """Something stopped a command, and the message is all that the user needs."""

    exit_code = 3


class BadInput(HarnessError):
    """A file or an argument is wrong. Nothing was installed or run."""

    exit_code = 2


class NoAnswer(HarnessError):
    """A search had nothing to start from."""

    exit_code = 1


class Unbuildable(HarnessError):
    """A cell's environment cannot be made."""

    def __init__(self, reason: str, *, transient: bool = False, detail: str = "") -> None:
        super().__init__(reason)
        self.transient = transient  # a network or disk fault, and so no fact about the cell
        self.detail = detail

    def with_reason(self, reason: str) -> Unbuildable:
        """A copy, since cells share a remembered error."""
        other = copy.copy(self)
        other.args = (reason,)
        return other


class BuildFailed(Unbuildable):
    """A project's own build ended in an error."""


class OnlyForTheHost(Unbuildable):
    """A source has compiled code, and the cell is for another system than this."""


class WrongHash(Unbuildable):
    """A file is not the one that its index lists.

    Either may be mended, so nothing learnt from them is kept.
    """

    def __init__(self, reason: str, *, detail: str = "") -> None:
        super().__init__(reason, transient=True, detail=detail)


class Refused(HarnessError):
    """A script asked for a download that it may not have."""


class Skipped(HarnessError):
    """This machine cannot run a cell."""


class Interrupted(HarnessError):
    """Work was abandoned because the harness is stopping."""

    exit_code = 130


class OutOfRuns(HarnessError):
    """A search has used all the runs that it was allowed."""


class OutOfTime(Interrupted, OutOfRuns):
    """A deadline has passed. Work under way is dropped, and a search keeps what it has found."""

    exit_code = 3


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest right spelling of `word`, or else the choices."""
    choices = sorted(known)
    if nearest := difflib.get_close_matches(word.lower(), choices, n=1):
        return f"Did you mean '{nearest[0]}'?"
    if not choices:
        return "There are none yet."
    shown = choices[:_MAX_CHOICES_SHOWN]
    if len(choices) > len(shown):
        shown.append("...")
    return f"Choose from: {', '.join(shown)}."
