"""Where the `harness` logger goes on the command line: warnings always, commands with `-v`."""

from __future__ import annotations

import logging
import sys

_log = logging.getLogger("harness")


class _ToStderr(logging.Handler):
    """Looks up `sys.stderr` for each line, since the live progress display replaces it."""

    def emit(self, record: logging.LogRecord) -> None:
        from harness.model.redaction import redact
        from harness.model.text import plain

        sys.stderr.write(plain(redact(self.format(record))) + "\n")
        sys.stderr.flush()


def start_logging() -> None:
    _log.addHandler(_ToStderr())


def log_commands() -> None:
    _log.setLevel(logging.DEBUG)
