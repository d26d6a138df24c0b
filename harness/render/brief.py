"""`repro try`'s answer, cut to a size that costs an agent little."""

from __future__ import annotations

import json
from collections.abc import Iterator

import msgspec

from harness.model.answer.brief import Brief
from harness.model.results.runner import traits_of
from harness.model.text.display import one_line, plain
from harness.record import replace

MOST_BYTES = 1450
_WIDTHS = (400, 240, 120, 60, 20)


def within_size(brief: Brief) -> Brief:
    """With its texts cut as far as its JSON needs. A character may take up to six bytes there."""
    for width in _WIDTHS:
        cut = replace(
            brief,
            reason=one_line(plain(brief.reason), width),
            failing_line=brief.failing_line and one_line(plain(brief.failing_line), width // 2),
            stdout=plain(brief.stdout)[-width:],
            diagnosis=brief.diagnosis and one_line(brief.diagnosis, width),
            next=one_line(brief.next),
        )
        if len(json.dumps(msgspec.to_builtins(cut), indent=1)) < MOST_BYTES:
            break
    return cut


def brief_lines(brief: Brief) -> Iterator[str]:
    runner = traits_of(brief.runner)
    mark = f" ({runner.label})" if runner.stands_in_for else ""
    yield f"{brief.verdict}{mark}: {brief.reason}"
    subject = brief.subject
    had = [f"{subject.name} {subject.version}" if subject and subject.version else None]
    had.append(brief.python and f"Python {brief.python}")
    held = [name for name, holds in msgspec.structs.asdict(brief.evidence).items() if holds]
    rows = {
        "with": ", ".join(filter(None, had)),
        "line": brief.failing_line,
        "stdout": brief.stdout.rstrip().replace("\n", "\n" + " " * 11),
        "evidence": ", ".join(held) or ("none" if brief.exit_code == 1 else None),
        "diagnosis": brief.diagnosis,
        "log": f"repro log --cell {brief.cell}",
        "next": brief.next,
    }
    yield from (f"{name + ':':<11}{text}" for name, text in rows.items() if text)
