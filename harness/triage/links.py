"""Links to a culprit's changelog or comparison, where its own metadata gives them."""

from __future__ import annotations

import re
from collections.abc import Iterator

from harness.engine.core import FAULTS, Engine
from harness.envs.releases import of_version
from harness.model.axes import PACKAGES, package_name
from harness.model.redaction import redact
from harness.model.result import Culprit
from harness.model.wants import as_version
from harness.triage.trials import Trial

_FORGE = re.compile(r"https://(?:github|gitlab)\.com/[\w.-]+/[\w.-]+?(?=\.git\b|/|@|$)")


def upload_days(engine: Engine, after: Trial, culprit: Culprit) -> Iterator[tuple[str, str]]:
    name = package_name(culprit.axis)
    for version in (culprit.before, culprit.after):
        if culprit.axis.startswith(PACKAGES) and version and as_version(version):
            try:
                files = of_version(
                    engine.supplies.index.files(name, after.cell.case.indexes), version
                )
            except FAULTS:
                return
            if day := min((file.day for file in files if file.day), default=None):
                yield f"{name} {version}", day


def links(engine: Engine, after: Trial, culprit: Culprit) -> list[str]:
    """Tags are not spelt alike across projects, so a comparison is offered only between commits."""
    value = redact(after.cell.axes.get(culprit.axis, ""))
    if value.startswith("git+"):
        commits = (str(side).rpartition("@")[2] for side in (culprit.before, culprit.after))
        return [f"{forge}/compare/{'...'.join(commits)}" for forge in _FORGE.findall(value)[:1]]
    name = package_name(culprit.axis)
    if (
        not after.resolution
        or name not in after.resolution.lock.versions
        or not culprit.axis.startswith(PACKAGES)
    ):
        return []
    try:
        with engine.environment(after.cell, after.resolution.lock) as ready:
            facts = ready.env.metadata(name)
    except FAULTS:
        return []
    named = [
        tuple(map(str.strip, str(line).partition(",")[::2]))
        for line in facts.get_all("Project-URL") or ()
    ]
    logs = [
        url
        for label, url in named
        if re.search(r"(?i)change|release|news|history|what.?s new", label)
    ]
    forges = _FORGE.findall(
        "\n".join(f"{url}/" for url in (*(url for _, url in named), facts["Home-page"] or ""))
    )
    return [
        url
        for url in logs[:1] or [f"{forge}/releases" for forge in forges[:1]]
        if re.fullmatch(r"https?://[^\s<>]+", url)
    ]
