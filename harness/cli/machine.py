"""`doctor` and `cache`: commands about this machine."""

from __future__ import annotations

import click

from harness import api
from harness.cli import options
from harness.cli.output import print_either, print_note
from harness.errors import BadInput


@click.command()
@click.option(
    "--install", is_flag=True, help="Install what is missing, with the system's package manager."
)
@options.common_options
def doctor(install: bool, as_json: bool) -> None:
    """Say what this machine can run."""
    found = api.doctor(install=install, listener=print_note)
    checks = {}
    lines = [f"{found.machine}, {found.cores} cores; store: {found.store}"]
    for check in found.checks:
        detail = check.problem or check.detail
        checks[check.name] = {"ok": not check.problem, "detail": detail}
        answer = "no" if check.problem else "yes"
        lines.append(f"{check.name:8} {answer:4} {detail}".rstrip())
    if found.missing:
        lines.append(f"missing: {', '.join(found.missing)}; `repro doctor --install` adds them")
    document = {
        "machine": found.machine,
        "store": str(found.store),
        "missing": found.missing,
        "checks": checks,
    }
    print_either(as_json, document, lines)


@click.group()
def cache() -> None:
    """Look at or prune the store under REPRO_CACHE."""


@cache.command()
@options.common_options
def info(as_json: bool) -> None:
    """Show where the store is, and what it holds."""
    from harness.model.text.sizes import describe_size

    found = api.cache_info()
    lines = [f"{found.path}: {describe_size(found.bytes)} of at most {describe_size(found.limit)}"]
    for kind, usage in found.kinds.items():
        if usage.count:
            lines.append(f"{kind:10} {usage.count:6} {describe_size(usage.bytes):>9}")
    print_either(as_json, found, lines)


@cache.command()
@click.option("--all", "everything", is_flag=True, help="Remove all that is not in use.")
@click.option(
    "--max-size", metavar="SIZE", help="Shrink to this size. Default: REPRO_CACHE_LIMIT, or 40GB."
)
@click.option(
    "--days",
    type=click.FloatRange(0),
    default=30,
    show_default=True,
    metavar="N",
    help="Remove what was unused this long.",
)
@options.common_options
def prune(everything: bool, max_size: str | None, days: float, as_json: bool) -> None:
    """Remove what was least recently used. What a harness is using stays."""
    from harness.model.text.sizes import describe_size, parse_size

    max_bytes = None
    if everything:
        max_bytes = 0
    elif max_size:
        try:
            max_bytes = parse_size(max_size)
        except ValueError as error:
            raise BadInput(f"--max-size: {error}") from None
    pruned = api.cache_prune(max_bytes=max_bytes, unused_days=days)
    line = f"removed {pruned.removed} entries, {describe_size(pruned.freed)}"
    if pruned.in_use:
        line += f"; {pruned.in_use} are in use"
    print_either(as_json, pruned, [line])


COMMANDS = (doctor, cache)
