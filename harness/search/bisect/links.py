"""Where to read on about a culprit: its changelog and its repository."""

from __future__ import annotations

import re
from email.message import Message

from harness.engine.core import FAULTS, Engine
from harness.engine.trials.trial import Trial
from harness.envs.metadata import read_metadata
from harness.model.case.axis import Axis
from harness.model.results.run import Culprit
from harness.model.text.redaction import redact

_REPOSITORY = re.compile(r"https://(?:github|gitlab)\.com/[\w.-]+/[\w.-]+?(?=\.git\b|/|@|$)")

_CHANGELOG_LABEL = re.compile(r"change|release|news|history|what.?s new", re.IGNORECASE)

_WEB_ADDRESS = re.compile(r"https?://[^\s<>]+")


def links(engine: Engine, after: Trial, culprit: Culprit) -> list[str]:
    """Tags are not spelt alike across projects, so a comparison is offered only between commits."""
    value = redact(after.cell.axes.get(culprit.axis, ""))
    if value.startswith("git+"):
        return _comparison(value, culprit)
    metadata = None if culprit.builds else _metadata(engine, after, Axis.parse(culprit.axis))
    address = _changelog(metadata) if metadata else ""
    return [address] if _WEB_ADDRESS.fullmatch(address) else []


def repository_of(engine: Engine, trial: Trial, axis: Axis) -> str | None:
    metadata = _metadata(engine, trial, axis)
    return _repository(metadata) if metadata else None


def _metadata(engine: Engine, trial: Trial, axis: Axis) -> Message | None:
    if trial.failed_to_install or not axis.is_package:
        return None
    lock = trial.resolved.lock
    if axis.name not in lock.versions:
        return None
    try:
        with engine.install(trial.cell, lock) as installation:
            return read_metadata(installation.env, axis.name)
    except FAULTS:
        return None


def _comparison(value: str, culprit: Culprit) -> list[str]:
    repository = _REPOSITORY.search(value)
    if not repository:
        return []
    old = str(culprit.before).rpartition("@")[2]
    new = str(culprit.after).rpartition("@")[2]
    return [f"{repository[0]}/compare/{old}...{new}"]


def _changelog(metadata: Message) -> str:
    """The project's changelog, or else its repository's releases. Empty if it names neither."""
    for line in metadata.get_all("Project-URL") or ():
        label, _, address = str(line).partition(",")
        if _CHANGELOG_LABEL.search(label):
            return address.strip()
    repository = _repository(metadata)
    return f"{repository}/releases" if repository else ""


def _repository(metadata: Message) -> str | None:
    for line in (*(metadata.get_all("Project-URL") or ()), metadata["Home-page"] or ""):
        found = _REPOSITORY.search(str(line))
        if found and "/sponsors/" not in found[0]:
            return found[0]
    return None
