"""A culprit's upload days, and links to its changelog where its own metadata gives them."""

from __future__ import annotations

import re
from email.message import Message

from harness.engine.core import FAULTS, Engine
from harness.engine.trial import Trial
from harness.envs.metadata import read_metadata
from harness.model.axis import Axis
from harness.model.redaction import redact
from harness.model.result import Culprit
from harness.model.wants import as_version

_REPOSITORY = re.compile(r"https://(?:github|gitlab)\.com/[\w.-]+/[\w.-]+?(?=\.git\b|/|@|$)")
_CHANGELOG_LABEL = re.compile(r"change|release|news|history|what.?s new", re.IGNORECASE)
_WEB_ADDRESS = re.compile(r"https?://[^\s<>]+")


def upload_days(engine: Engine, after: Trial, culprit: Culprit) -> dict[str, str]:
    """Such as {"numpy 1.19.3": "2020-10-29"}."""
    axis = Axis.parse(culprit.axis)
    if not axis.is_package:
        return {}
    try:
        releases = engine.backend.releases(after.cell.case, axis)
    except FAULTS:
        return {}
    day_of = {release.version: release.day for release in releases}
    days = {}
    for text in filter(None, (culprit.before, culprit.after)):
        version = as_version(text)
        if version and (day := day_of.get(version)):
            days[f"{axis.name} {text}"] = day
    return days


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
