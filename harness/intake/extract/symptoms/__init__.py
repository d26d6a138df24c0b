"""The symptoms that a report shows or speaks of, with one module for each kind."""

from __future__ import annotations

from collections.abc import Sequence

from harness.intake.extract.symptoms import crashes, exceptions, messages
from harness.intake.extract.symptoms.mention import Doubt, Mention
from harness.intake.report.blocks.block import Block, Label
from harness.intake.report.text import Report

__all__ = ["Doubt", "Mention", "read_failures"]


def read_failures(report: Report, blocks: Sequence[Block]) -> tuple[list[Mention], list[Mention]]:
    """Those of the bug, the best-founded first; and the exceptions that a fixed release raises."""
    raised = list(exceptions.read(report))
    found = [*raised, *messages.read(report)]
    # A worker's crash that the main process reports is that exception.
    messages_by_line = {one.line: one.quote for one in raised if one.doubt < Doubt.FOLLOW_UP}
    for crash in crashes.read(report):
        if crash.quote not in messages_by_line.get(crash.line, ""):
            found.append(crash)

    good_lines: set[int] = set()
    for block in blocks:
        if block.label is Label.GOOD:
            good_lines.update(range(block.line, block.end + 1))
    bad = [one for one in found if one.line not in good_lines and one.doubt < Doubt.SPOKEN]
    wanted = list(exceptions.read_wanted(report))
    if bad:  # else the reporter wishes that the failing code worked
        wanted += [one for one in raised if one.line in good_lines]
        found = [one for one in found if one.line not in good_lines]

    found.sort(key=lambda one: (report.is_by_others(one.line), one.doubt, one.line))
    bad_classes = {one.symptom.exception for one in found if one.doubt < Doubt.FOLLOW_UP}
    return found, [one for one in wanted if one.symptom.exception not in bad_classes]
