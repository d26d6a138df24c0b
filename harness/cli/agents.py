"""`try`, `mcp` and `skill`: the commands for whoever writes the script, such as an agent."""

from __future__ import annotations

import importlib.util
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from harness import api
from harness.cli import options
from harness.cli.options import root
from harness.cli.output import print_either, print_slow_steps
from harness.errors import HarnessError
from harness.system.files import write_output


@click.command("try")
@click.argument("script", metavar="FILE.py|-")
@click.argument("axes", nargs=-1, metavar="[AXIS=V]...")
@click.option(
    "--symptom", multiple=True, metavar="KEY=VALUE", help="How the bug shows. All must hold."
)
@options.healthy_option
@click.option(
    "--subject", metavar="NAME", help="The package under test. Default: the first one named."
)
@click.option(
    "--report", metavar="FILE", help="The bug report, to check that it shows the same failure."
)
@click.option(
    "--timeout",
    default="120s",
    show_default=True,
    metavar="TIME",
    callback=options.seconds,
    help="End an attempt after this time.",
)
@options.combined(options.repeat_option, options.sandbox_options, options.common_options)
def try_script(script: str, axes: Sequence[str], as_json: bool, **given: Any) -> int:
    """Run one untrusted script in one environment, and say briefly how it ended.

    \b
    repro try bug.py numpy=1.24.0 python=3.11
    repro try bug.py shop=1.1 --symptom prints=599 --healthy prints=600

    An axis is PACKAGE=VERSION, python=3.11, as_of=2024-05-01, platform=windows or env.NAME=VALUE.
    With no --symptom, it is any exception that nothing handled, or a crash. The keys are:

    \b
    exception=KeyError    the class, or a base class, of an exception that nothing handled
    warning=UserWarning   the class of a warning
    message=REGEX         found in that exception's or warning's text
    prints=TEXT           literal text in stdout
    output=REGEX          found in stdout or stderr
    signal=SIGSEGV        the signal that killed it
    exit_code=N           its exit code, such as 0xC0000005
    hang=true             still running at the timeout
    memory_over=2GB       it takes more memory
    install=REGEX         found in the output of a failed install

    As `git bisect run` expects, it exits with 0 for pass, 1 for fail or flaky, and otherwise 125.
    """
    from harness.render.brief import brief_lines

    brief = api.try_script(script, *axes, root=root(), listener=print_slow_steps, **given)
    print_either(as_json, brief, brief_lines(brief))
    return brief.exit_code


@click.command()
@options.combined(options.root_option, options.verbose_option)
def mcp() -> None:
    """Serve the Model Context Protocol on stdio, for an agent."""
    if importlib.util.find_spec("mcp") is None:
        raise HarnessError("this needs the MCP SDK. Run: pip install 'repro-harness[mcp]'")
    from harness.mcp.server import serve

    serve(root())


@click.command()
@click.option(
    "-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="Default: stdout."
)
def skill(output: Path | None) -> None:
    """Print a SKILL.md that teaches an agent to go from a report to its reply."""
    if output:
        output.parent.mkdir(parents=True, exist_ok=True)
    write_output(api.skill(), output or Path("-"))


COMMANDS = (try_script, mcp, skill)
