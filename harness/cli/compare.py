"""`compare`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from harness import api
from harness.cli import options
from harness.cli.options import root
from harness.cli.output import print_in_format, progress


@click.command()
@click.argument("words", nargs=-1, metavar="[CASE|FILE.py]... [AXIS=V,V]...")
@click.option(
    "--after",
    required=True,
    metavar="WHAT",
    help="A version, latest, a wheel, a folder, git+.@REV, a patch or a pull request's address.",
)
@click.option(
    "--before",
    metavar="WHAT",
    help="Default: the merge base; for a patch HEAD; or else the newest release.",
)
@click.option("--subject", metavar="NAME", help="The package that changes.")
@click.option("--tests", is_flag=True, help="Also run the tests that the change adds or edits.")
@click.option(
    "--untrusted",
    is_flag=True,
    help="The change is a stranger's, as a patch or a pull request always is.",
)
@options.format_options("markdown", "junit", "json")
@options.combined(
    options.tag_option,
    options.symptom_option,
    options.jobs_option,
    options.repeat_option,
    options.sandbox_options,
    options.common_options,
)
def compare(
    words: Sequence[str],
    untrusted: bool,
    kind: str | None,
    output: Path | None,
    as_json: bool,
    **given: Any,
) -> int:
    """Find whether a change fixes the named cases, and whether it breaks any.

    \b
    repro compare my-bug --after fix.patch --tests
    repro compare --after dist/shop-2.0rc1-py3-none-any.whl

    With no case named, every case of the subject runs. It exits with 1 for a regression, a named
    case that is not fixed, or a test that fails after the change; with 3 if there is no evidence.
    """
    from harness.render.review import review_junit, review_lines, review_markdown

    with progress() as listener:
        found = api.compare(*words, trusted=not untrusted, root=root(), listener=listener, **given)

    renderers = {"markdown": review_markdown, "junit": review_junit}
    print_in_format(found, review_lines(found), renderers, kind, output, as_json)
    return found.exit_code


COMMANDS = (compare,)
