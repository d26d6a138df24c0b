"""Noting that a free-threaded Python has turned its GIL back on, where a filter hid its warning."""

import atexit
import sys

from _repro_probe import journal


def note_if_enabled():
    if sys._is_gil_enabled():
        journal.add("gil")


def watch():
    atexit.register(note_if_enabled)
