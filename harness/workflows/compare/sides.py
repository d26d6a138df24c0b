"""From `--after` and `--before` to the subject's value on each side."""

from __future__ import annotations

from pathlib import Path

from harness.engine.core import Engine
from harness.errors import BadInput, HarnessError, Unbuildable
from harness.model.case.axis import Axis
from harness.model.case.definition import Case
from harness.model.case.package_spec import (
    THIS_REPOSITORY,
    PackageSpec,
    parse_git,
    parse_package_spec,
)
from harness.model.results.review import Change
from harness.model.text.display import short_value
from harness.model.text.redaction import redact
from harness.record import Record, replace
from harness.store.repositories import address_of
from harness.system.git import current_repository, default_branch, git
from harness.system.github import read_pull_request
from harness.system.http import Http
from harness.workflows.compare.patches import commit_of_patch
from harness.workspace.arguments import parse_axes

_PATCH_SUFFIXES = (".patch", ".diff")


class Sides(Record, frozen=True):
    """The subject without a change, and with it."""

    before: Change
    after: Change
    is_a_strangers: bool = False


def is_address(what: str) -> bool:
    return what.startswith(("https://", "http://"))


def is_patch(what: str) -> bool:
    return what.lower().endswith(_PATCH_SUFFIXES) and not is_address(what)


class SideReader(Record, frozen=True):
    """Reads what stands for a side. `case` lends its indexes."""

    engine: Engine
    http: Http
    subject: Axis
    case: Case

    def sides(self, after: str, before: str | None) -> Sides:
        """Raises BadInput for a side that does not exist."""
        given = self._one(before).after if before else None
        found = self._one(after, given)
        return replace(
            found,
            before=given or found.before,
            is_a_strangers=found.is_a_strangers
            or is_patch(before or "")
            or is_address(before or ""),
        )

    def _one(self, what: str, before: Change | None = None) -> Sides:
        """A side, with what it is compared with by default."""
        if is_address(what):
            return self._of_pull_request(what)
        if is_patch(what):
            return self._of_patch(Path(what), before)

        value = self._value(what)
        spec = parse_package_spec(value)
        if spec.kind == "git":
            return self._of_revision(spec)
        after = self._newest() if value == "latest" else Change(value, _label(value, spec))
        return Sides(before or (after if value == "latest" else self._newest()), after)

    def _value(self, what: str) -> str:
        path = Path(what).expanduser()
        if path.exists() and (path.is_file() or not what[0].isdigit()):
            return str(path.resolve())
        try:
            (value, *others), *_ = parse_axes([(self.subject.key, what)], ()).values()
        except BadInput:
            value, others = None, []
        if value is None or others or parse_package_spec(value).kind in ("range", "path"):
            forms = "a version, latest, a wheel, a folder, git+.@REV, a patch or a pull request"
            raise BadInput(f"'{what}' is no file or folder here, and no version. Give {forms}.")
        return value

    def _newest(self) -> Change:
        releases = self.engine.backend.releases(self.case, self.subject)
        stable = [str(release.version) for release in releases if release.is_stable]
        if not stable:
            raise BadInput(f"{self.subject.name} has no release to compare with. Give --before.")
        return Change(stable[-1], stable[-1])

    def _of_revision(self, spec: PackageSpec) -> Sides:
        is_own = spec.text == THIS_REPOSITORY
        clone = current_repository(Path.cwd()) if is_own else None
        head = self._commit(spec, spec.revision)
        main_line = (clone and default_branch(clone)) or "HEAD"
        after = _at(spec, head, short_value(spec.revision))
        return Sides(self._fork(spec, head, main_line), after, is_a_strangers=not is_own)

    def _of_pull_request(self, url: str) -> Sides:
        pull = read_pull_request(url, self.http)
        clone = current_repository(Path.cwd())
        commits = (pull.head, pull.base)
        is_here = clone and all(git("cat-file", "-e", "--", one, cwd=clone).ok for one in commits)
        spec = parse_git(f"git+{THIS_REPOSITORY if is_here else pull.repository}")
        head = self._commit(spec, pull.head if is_here else f"refs/pull/{pull.number}/head")
        after = _at(spec, head, f"pull request {pull.number}")
        return Sides(self._fork(spec, head, pull.base), after, is_a_strangers=True)

    def _of_patch(self, path: Path, before: Change | None) -> Sides:
        if not path.is_file():
            raise BadInput(f"there is no patch '{path}'. Check its path.")
        if before is None or before.commit is None:
            if current_repository(Path.cwd()) is None:
                fix = "Run this in its clone, or give --before git+URL@REV."
                raise BadInput(f"{path} needs the project's repository. {fix}")
            here = parse_git(f"git+{THIS_REPOSITORY}")
            before = _at(here, self._commit(here, "HEAD"), "HEAD")
        spec = parse_git(before.value)
        url = address_of(spec, Path.cwd())
        commit = commit_of_patch(self.engine.stage.repositories, url, spec.revision, path)
        # Only this store has that commit, so it is not told as the patch's.
        after = Change(_at(spec, commit, "").value, path.name)
        return Sides(before, after, is_a_strangers=True)

    def _fork(self, spec: PackageSpec, head: str, main_line: str) -> Change:
        """The merge base. A commit that is on the main line itself is compared with its parent."""
        repositories, url = self.engine.stage.repositories, address_of(spec, Path.cwd())
        base = repositories.fork(url, head, self._commit(spec, main_line))
        if base and base != head:
            return _at(spec, base, "the merge base")
        parents = repositories.parents(url, head) if base else []
        return _at(spec, parents[0], "its parent") if parents else self._newest()

    def _commit(self, spec: PackageSpec, revision: str) -> str:
        try:
            return self.engine.stage.repositories.commit(address_of(spec, Path.cwd()), revision)
        except Unbuildable as error:
            kind = HarnessError if error.transient else BadInput
            raise kind(f"{error}. Check the address and the revision.") from None


def _at(spec: PackageSpec, commit: str, name: str) -> Change:
    label = commit[:10] if commit.startswith(name) else f"{name} ({commit[:10]})"
    return Change(f"git+{spec.text}@{commit}{spec.fragment}", redact(label), commit)


def _label(value: str, spec: PackageSpec) -> str:
    if spec.kind != "path":
        return value
    return Path(value).name + ("/" if Path(value).is_dir() else "")
