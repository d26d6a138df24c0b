"""A cell's packages as a `pylock.toml` (PEP 751)."""

from __future__ import annotations

import tomli_w

from harness.export.shared import Export
from harness.model.case.package_spec import parse_git
from harness.model.case.pythons import number_of
from harness.model.case.requirements import marker_environment
from harness.model.results.lock import LockedFile


def render(export: Export) -> str:
    export.check_without_conda()
    system = marker_environment(export.python, export.lock.target)["sys_platform"]
    lock = {
        "lock-version": "1.0",
        "created-by": "repro-harness",
        "requires-python": f"=={number_of(export.python)}.*",
        "environments": [f"sys_platform == '{system}'"],
        "packages": [_package(export, file) for file in export.lock.files],
    }
    lines = [f"# {comment}" for comment in export.comments()]
    lines.append(f"# For Python {export.python}: uv pip install -r pylock.toml")
    lines += export.notes_on_builds()
    lines += export.how_to_run()
    return "\n".join(lines) + "\n" + tomli_w.dumps(lock)


def _package(export: Export, file: LockedFile) -> dict[str, object]:
    hashes = {"sha256": file.sha256}
    if not file.source:
        place = {"name": file.filename, "url": export.address(file), "hashes": hashes}
        files = {"wheels": [place]} if file.is_indexed_wheel else {"sdist": place}
        return {"name": file.name, "version": file.version, **files}
    if file.is_from_git:
        spec = parse_git(file.source)
        commit = {"type": "git", "url": spec.text, "commit-id": spec.revision}
        commit |= {"subdirectory": spec.subdirectory} if spec.subdirectory else {}
        return {"name": file.name, "vcs": commit}
    if file.source.endswith((".whl", ".tar.gz", ".zip")):
        return {"name": file.name, "archive": {"path": file.source, "hashes": hashes}}
    return {"name": file.name, "directory": {"path": file.source}}
