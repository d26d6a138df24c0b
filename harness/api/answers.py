"""`answer` and `reply`: what is known about a case, as a value and as Markdown."""

from __future__ import annotations

import os
from collections.abc import Callable

from harness.api.workspaces import Root, Word, stored_name, with_runs
from harness.engine.events import Listener, Note
from harness.errors import BadInput, HarnessError
from harness.model.answer.definition import Answer
from harness.model.answer.outcome import answer_for
from harness.model.answer.record import CaseRecord
from harness.store.core import default_root
from harness.workspace.root import Workspace
from harness.workspace.stored.case_record import record_of
from harness.workspace.stored.published import censor_for


def answer(case: Word, *, root: Root = None) -> Answer:
    """What is known about a case, from its stored runs and searches.

    Args:
        case: A case's name or path, or a bare script.
        root: The workspace. By default, the nearest folder upward that has `cases/`.

    Returns:
        The outcome, its evidence, and the claims with the cells that they rest on.

    Raises:
        BadInput: No run of the case is stored.
    """
    return answer_for(_record(case, root)[1])


def reply(case: Word, *, root: Root = None) -> str:
    """The answer for a case's issue, in Markdown.

    Args:
        case: A case's name or path, or a bare script.
        root: The workspace. By default, the nearest folder upward that has `cases/`.

    Returns:
        Text that fits one comment.

    Raises:
        BadInput: No run of the case is stored.
        HarnessError: There is no answer, since this machine or the network failed.
    """
    found, text = answer_and_reply(case, root)
    if found.outcome == "no_answer":
        raise no_answer(found)
    return text


def answer_and_reply(case: Word, root: Root) -> tuple[Answer, str]:
    """The reply is empty if there is no answer."""
    from harness.render import reply as rendering  # Markdown is slow to load

    workspace, record = _record(case, root)
    found = answer_for(record)
    if found.outcome == "no_answer":
        return found, ""
    return found, rendering.reply(found, record, censor_for(workspace, default_root()))


def telling_news(workspace: Workspace, listener: Listener) -> Callable[[CaseRecord], None]:
    """Gives a function that tells each headline of a growing answer once."""
    from harness.render.answer import headlines

    censor = censor_for(workspace, default_root())
    told = set()

    def tell(record: CaseRecord) -> None:
        for topic, line in headlines(censor.stored(answer_for(record))):
            if topic not in told:
                told.add(topic)
                listener(Note(f"so far: {line}"))

    return tell


def no_answer(found: Answer) -> HarnessError:
    fix = "Nothing is the reporter's to mend. Give the same command again once that is gone."
    return HarnessError(f"no answer for {found.case}: {(found.fault or '').rstrip('.')}. {fix}")


def _record(case: Word, root: Root) -> tuple[Workspace, CaseRecord]:
    word = os.fspath(case).removeprefix("case=")
    name = stored_name(word)
    for workspace in with_runs(root):
        if record := record_of(workspace, name):
            return workspace, record
    problem = f"no run of {word} is stored, so there is nothing to say"
    raise BadInput(f"{problem}. Run `repro run {word}`.")
