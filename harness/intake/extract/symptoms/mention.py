"""One place where a report tells of a failure."""

from __future__ import annotations

from enum import IntEnum

from harness.model.case.symptom import Symptom
from harness.record import Record


class Doubt(IntEnum):
    """How unsure it is that a mention is the bug. The least doubtful one is taken."""

    SHOWN = 0  # in a traceback, or by a tool
    QUOTED = 1  # a message with no traceback
    NAMED = 2  # a class or a crash, in a sentence
    SPOKEN = 3  # "it hangs"
    FOLLOW_UP = 4  # it may follow from another failure, or be mere noise


class Mention(Record, frozen=True):
    """One place where a report tells of a failure."""

    symptom: Symptom
    line: int
    doubt: Doubt
    quote: str = ""  # the report's own words: an exception's message, or the sign of a crash
