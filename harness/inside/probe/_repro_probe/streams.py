"""The script's stdout and stderr are a pipe. These make up for what a terminal would do."""

import os
import sys

from _repro_probe.journal import IS_CHILD, ORDERS

# Whether they lead to the attempt's log, and not into a pipe or file of the parent's.
ARE_THE_LOG = os.environ.pop("REPRO_PROBE_LOG", "" if IS_CHILD else "1") == "1"


def reopen(stream, encoding, errors):
    """`reconfigure` came only with Python 3.7."""
    stream.__init__(
        stream.buffer,
        encoding,
        errors,
        newline=None if os.name == "nt" else "\n",
        line_buffering=True,
        write_through=stream.buffer.__class__.__name__ == "FileIO",  # as with `python -u`
    )


def set_up():
    if ORDERS["unbuffered"]:
        # It has taken effect in this process. A child that writes into a pipe must buffer.
        os.environ.pop("PYTHONUNBUFFERED", None)
    if not ARE_THE_LOG or sys.stdout is None:
        return
    if ORDERS["console"]:  # Windows gives a console UTF-8, and a pipe the code page (PEP 528)
        reopen(sys.stdout, "utf-8", "surrogateescape")
        reopen(sys.stderr, "utf-8", "backslashreplace")
    elif ORDERS["unbuffered"] and IS_CHILD:
        reopen(sys.stdout, sys.stdout.encoding, sys.stdout.errors)
