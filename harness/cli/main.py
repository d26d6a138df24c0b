"""The `repro` command. An error that reaches it becomes a message and an exit code."""

from __future__ import annotations

import gc
import io
import os
import signal
import sys

import click

from harness import __version__
from harness.cli import agents, cases, compare, issues, machine, reports, runs, searches, sweep
from harness.cli.options import root_option, verbose_option
from harness.cli.output import print_error, print_error_document, start_logging
from harness.errors import HarnessError

_BY_TASK = {
    "Answer an issue": ("triage", "import", "reply", "sweep", "github"),
    "Run a script or a case": ("try", "run", "log", "shell", "plan"),
    "Find the culprit": ("bisect", "explain", "shrink"),
    "Check a change": ("compare",),
    "Keep a case": ("new", "keep", "check", "list", "export", "schema"),
    "Watch cases over time": ("nightly", "report", "publish", "diff", "merge", "prune"),
    "Connect an agent": ("mcp", "skill"),
    "Look after this machine": ("doctor", "cache"),
}
_LONGEST_SUMMARY = 100


class _ByTask(click.Group):
    """A group whose help lists the commands by the task that they serve."""

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.commands))
        for task, names in _BY_TASK.items():
            summaries = [self.commands[name].get_short_help_str(_LONGEST_SUMMARY) for name in names]
            with formatter.section(task):
                formatter.write_dl(
                    list(zip((name.ljust(width) for name in names), summaries, strict=True))
                )


@click.group(
    cls=_ByTask, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(__version__, prog_name="repro-harness")
@root_option
@verbose_option
def repro() -> None:
    """Turn a bug report into pass/fail tables across environments, and name the guilty package.

    \b
    repro run bug.py pandas=2.1.4,2.2.0
    repro triage issue.md --name bug

    A cell is one script in one environment. An axis is what varies: python, platform, a package.
    """


for module in (runs, searches, compare, issues, sweep, cases, reports, agents, machine):
    for command in module.COMMANDS:
        repro.add_command(command)


def _interrupt(*_: object) -> None:
    """Only the first signal counts, so that a second cannot cut the tidying up short."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    raise KeyboardInterrupt


def _report(message: object, code: int) -> int:
    print_error_document(message, code)
    return print_error(message, code)


def _run() -> int:
    try:
        return int(repro.main(prog_name="repro", standalone_mode=False) or 0)
    except click.ClickException as error:
        error.show()
        print_error_document(error.format_message(), error.exit_code)
        return error.exit_code
    except (click.Abort, KeyboardInterrupt):
        return _report("interrupted", 130)
    except HarnessError as error:
        return _report(error, error.exit_code)
    except OSError as error:
        fix = "Check the path, its rights and the free space."
        return _report(f"{error.filename or 'a file'}: {error.strerror or error}. {fix}", 3)


def _never_fail_to_encode() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            encoding = stream.encoding if stream.isatty() else "utf-8"
            stream.reconfigure(errors="backslashreplace", encoding=encoding)


def _tidy_up_on_signals() -> None:
    signal.signal(signal.SIGINT, _interrupt)
    signal.signal(signal.SIGTERM, _interrupt)
    # `nohup` has set SIGHUP to be ignored.
    if os.name == "posix" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signal.signal(signal.SIGHUP, _interrupt)


def main() -> None:
    gc.set_threshold(50_000)  # a command loads many objects at its start, and frees few
    _never_fail_to_encode()
    start_logging()
    _tidy_up_on_signals()
    code = _run()
    gc.freeze()  # spares a last collection
    sys.exit(code)
