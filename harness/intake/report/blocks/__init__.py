"""Cutting a report into typed blocks: code, sessions, commands, files, output and prose."""

from __future__ import annotations

from collections.abc import Iterator

from harness.intake.report.blocks import inline, labels, splitter
from harness.intake.report.blocks.block import Block, Kind
from harness.intake.report.text import Report

MOST_BLOCKS = 400


def read_blocks(report: Report) -> list[Block]:
    """Cuts a report into blocks, in its order."""
    blocks = list(_top_level_blocks(report))
    if len(blocks) > MOST_BLOCKS:
        blocks = blocks[: MOST_BLOCKS // 2] + blocks[-MOST_BLOCKS // 2 :]
    blocks = labels.labelled(blocks)

    within_prose: list[Block] = []
    for block in blocks:
        if block.kind is Kind.PROSE:
            within_prose += inline.read(block)
    return sorted(blocks + within_prose[:MOST_BLOCKS], key=lambda block: block.line)


def _top_level_blocks(report: Report) -> Iterator[Block]:
    done = 0
    for fence in report.fences:
        yield from splitter.unfenced(report.lines[done : fence.start - 1], first_line=done + 1)
        yield from splitter.fenced(fence, is_cut=report.is_cut(fence.start + 1, fence.end))
        done = fence.end + 1
    yield from splitter.unfenced(report.lines[done:], first_line=done + 1)
