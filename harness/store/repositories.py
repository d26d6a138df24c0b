"""Git repositories, cloned once into the store. Packages and checkouts both come from them."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from harness.errors import BadInput, Unbuildable
from harness.model.case.package_spec import THIS_REPOSITORY, PackageSpec, as_version, tag_of
from harness.model.results.lock import digest
from harness.model.results.run import Commit
from harness.model.text.display import one_line
from harness.model.text.redaction import redact
from harness.store.core import Store
from harness.system.files import write_atomically
from harness.system.git import current_repository, git, is_shallow, promisor_of
from harness.system.http import local_path
from harness.system.once import Once
from harness.system.tools import Output
from harness.system.trees import remove_tree

# A submodule in one of these folders is no part of a wheel, so a build goes on if it is gone.
_IN_NO_WHEEL = ("test", "tests", "testing", "doc", "docs", "examples", "benchmarks")
STORE_KINDS = ("git", "checkouts")
_DEFAULT_BRANCH = "refs/default"  # where a mirror keeps the remote's HEAD
_SHORTEST_HASH = 7
_MOST_PATHS = 200  # on one command line
# Merge pull request #12 from someone/branch, or: Fix the parser (#12)
_PULL_REQUEST = re.compile(r"^Merge (?:pull request|PR) #(\d{1,9})|\(#(\d{1,9})\)\s*$")


def _must(done: Output, doing: str) -> str:
    if not done.ok:
        reason = redact(f"cannot {doing}: {one_line(done.errors)}")
        raise Unbuildable(reason, transient=True, detail=done.errors)
    return done.text.strip()


def _start_mirror(folder: Path) -> None:
    _must(git("init", "-q", "--bare", cwd=folder), "start a repository (is git installed?)")


def _copy_partial_clone(clone: Path, mirror: Path, promisor: str) -> None:
    """Git will not serve a fetch from one, so the mirror becomes a partial clone as well."""
    words = ("rev-parse", "--path-format=absolute", "--git-path", "objects")
    objects = Path(_must(git(*words, cwd=clone), f"read {clone}"))
    for file in objects.glob("*/*"):
        copy = mirror / "objects" / file.relative_to(objects)
        if file.parent.name != "info" and file.is_file() and not copy.exists():
            write_atomically(copy, file.read_bytes())
    _fetch_lazily_from(promisor, mirror)


def _fetch_lazily_from(promisor: str, repository: Path) -> None:
    settings = {"url": redact(promisor), "promisor": "true", "partialclonefilter": "blob:none"}
    for key, value in settings.items():
        _must(git("config", f"remote.upstream.{key}", value, cwd=repository), "set a remote")


def _is_remote(url: str) -> bool:
    return re.match(r"(?:https?|ssh|git)://|[\w.-]+@[\w.-]+:", url) is not None


def address_of(spec: PackageSpec, folder: Path) -> str:
    """Where git finds a repository. `folder` is the case's."""
    if spec.text != THIS_REPOSITORY:
        return spec.text
    if top := current_repository(folder):
        return top.as_uri()
    raise BadInput("git+. stands for the current repository, and this folder is in none.")


def is_shallow_clone(url: str) -> bool:
    path = local_path(url)
    return path is not None and is_shallow(path)


class Repositories:
    """Git repositories, each read through a mirror in the store.

    A repository is only ever fetched from, so a user's own is never changed.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._mirrors: Once[Path] = Once()
        self._updated: Once[None] = Once()
        self._commits: Once[str] = Once()
        self._trees: Once[Path] = Once()

    def commit(self, url: str, revision: str) -> str:
        """The commit that a revision names now. A hash needs no network once it is here."""
        return self._commits.get((url, revision), lambda: self._find_commit(url, revision))

    def release_tag(self, url: str, version: str, package: str) -> str | None:
        """A release's tag, which counts before a branch of that name. None if it is no version."""
        if not (as_version(version) and "." in version):
            return None
        with suppress(Unbuildable):  # in an outage, the tags that the mirror has will do
            self._updated.get(url, lambda: self._update(url))
        tag = tag_of(version, git("tag", cwd=self._mirror(url)).text.split(), package)
        return tag and f"refs/tags/{tag}"

    def history(self, url: str, first: str, last: str) -> dict[str, str]:
        """Commits and their days along the main line, oldest first. An open end is empty."""
        if not first:
            return self._log(url, self.commit(url, last or "HEAD"))
        start = self.commit(url, first)
        end = self.commit(url, last or "HEAD")
        return self._log(url, "-1", start) | self._log(url, end, f"^{start}")

    def line(self, url: str, last: str, without: Sequence[str]) -> dict[str, str]:
        """As `history`, from where a branch leaves what these other commits hold."""
        return self._log(url, last, *(f"^{commit}" for commit in without))

    def fork(self, url: str, one: str, other: str) -> str | None:
        """The last commit that two revisions have in common."""
        commits = (self.commit(url, one), self.commit(url, other))
        return git("merge-base", *commits, cwd=self._mirror(url)).text.strip() or None

    def undoing(self, url: str, commit: str, last: str) -> list[str]:
        """The commits after one, up to `last`, that take back any line of it. The newest first."""
        (own,) = self._changed_lines(url, "-1", "-m", "--first-parent", commit).values() or [set()]
        paths = sorted({path for path, _, _ in own})[:_MOST_PATHS]
        opposite = {(path, "-" if sign == "+" else "+", line) for path, sign, line in own}
        span = f"{commit}..{self.commit(url, last)}"
        later = self._changed_lines(url, "--ancestry-path", span, "--", *paths) if paths else {}
        return [sha for sha, lines in later.items() if lines & opposite]

    def changed_paths(self, url: str, first: str, last: str) -> dict[str, list[str]]:
        """For each commit on the main line after `first`, the files that it changes."""
        words = ("log", "--first-parent", "-m", "--name-only", "--no-renames", "--format=%x00%H")
        listed = _must(git(*words, last, f"^{first}", cwd=self._mirror(url)), "list commits")
        entries = (entry.split("\n") for entry in listed.split("\0")[1:])
        return {sha: list(filter(None, paths)) for sha, *paths in entries}

    def _changed_lines(self, url: str, *span: str) -> dict[str, set[tuple[str, str, str]]]:
        """For each commit, the path, the sign and the text of each line that it adds or removes."""
        words = ("log", "--patch", "--unified=0", "--no-renames", "--format=%x00%H", *span)
        changed: dict[str, set[tuple[str, str, str]]] = {}
        for entry in _must(git(*words, cwd=self._mirror(url)), "list commits").split("\0")[1:]:
            sha, *lines = entry.split("\n")
            changed[sha], path = set(), ""
            for line in lines:
                if line.startswith(("--- a/", "+++ b/")):
                    path = line[len("--- a/") :].rstrip("\t")
                elif line[:1] in ("+", "-") and line[1:].strip():
                    changed[sha].add((path, line[0], line[1:].strip()))
        return changed

    def commit_on(self, url: str, base: str, edit: Callable[[Path], None]) -> str:
        """A new commit, in the mirror alone, of what `edit` makes of its index there.

        The same edit gives the same commit, and so the same wheel and the same results.
        """
        mirror = self._mirror(url)
        with self._store.locked(mirror):
            (mirror / "index.lock").unlink(missing_ok=True)  # left by a kill
            _must(git("read-tree", base, cwd=mirror), f"read {base}")
            edit(mirror)
            tree = _must(git("write-tree", cwd=mirror), "make a commit")

        signature = f"repro-harness <> {self._show(url, base, '%ct')} +0000"
        text = (
            f"tree {tree}\nparent {base}\nauthor {signature}\ncommitter {signature}\n\nA change\n"
        )
        words = ("hash-object", "-t", "commit", "-w", "--stdin")
        return _must(git(*words, cwd=mirror, given=text.encode()), "make a commit")

    def parents(self, url: str, commit: str) -> list[str]:
        return self._show(url, commit, "%P").split()

    def describe(self, url: str, commit: str) -> Commit:
        subject, author, day = self._show(url, commit, "%s%x00%an%x00%cs").split("\0")
        found = _PULL_REQUEST.search(subject)
        return Commit(
            commit, subject, author, day, int(found[found.lastindex or 0]) if found else None
        )

    def _show(self, url: str, commit: str, layout: str) -> str:
        words = ("show", "--no-patch", "--no-show-signature", f"--format={layout}", commit)
        return _must(git(*words, cwd=self._mirror(url)), f"read {commit}")

    def clone(self, url: str, commit: str, folder: Path) -> None:
        """A working tree with its submodules, which shares no file with the store."""
        mirror = self._mirror(url)
        copied = git("clone", "-q", "--no-hardlinks", "--no-checkout", mirror, folder, cwd=mirror)
        _must(copied, "copy the repository")
        if promisor := promisor_of(mirror):
            _fetch_lazily_from(promisor, folder)
        # A submodule's address may be relative to the origin's.
        own = local_path(url)
        origin = (own and git("remote", "get-url", "origin", cwd=own).text.strip()) or url
        renamed = git("remote", "set-url", "origin", "--", redact(origin), cwd=folder)
        _must(renamed, "copy the repository")
        _must(git("checkout", "-q", "--detach", commit, cwd=folder), f"check out {commit}")
        if (folder / ".gitmodules").exists():
            self._clone_submodules(folder, own, may_be_local=not _is_remote(origin))

    def _clone_submodules(self, folder: Path, own: Path | None, *, may_be_local: bool) -> None:
        """Through their mirrors, so that a bisect fetches each once. `own` is the user's clone."""
        _must(git("submodule", "init", "-q", cwd=folder), "read .gitmodules")
        paths = git("config", "-z", "-f", ".gitmodules", "--get-regexp", r"\.path$", cwd=folder)
        for entry in filter(None, paths.text.split("\0")):
            key, _, path = entry.partition("\n")
            listed = git("ls-tree", "HEAD", "--", path, cwd=folder).text.split()
            url = git("config", key.removesuffix("path") + "url", cwd=folder).text.strip()
            if listed[1:2] != ["commit"] or not url:
                continue
            try:
                self._clone_submodule(
                    url, listed[2], folder / path, own and own / path, may_be_local
                )
            except Unbuildable:
                if path.partition("/")[0] not in _IN_NO_WHEEL:
                    raise

    def _clone_submodule(
        self, url: str, commit: str, folder: Path, own: Path | None, may_be_local: bool
    ) -> None:
        if own and (own / ".git").exists() and git("cat-file", "-e", commit, cwd=own).ok:
            url = own.as_uri()
        elif not _is_remote(url):
            if not may_be_local:  # or a stranger's commit could read this machine's repositories
                raise Unbuildable(f"the submodule {folder.name} names a folder of this machine")
            url = url if local_path(url) else Path(url).as_uri()
        self.clone(url, self.commit(url, commit), folder)

    def tree(self, url: str, commit: str) -> Path:
        """The files of one commit."""

        def build(folder: Path) -> None:
            self.clone(url, commit, folder)
            remove_tree(folder / ".git")

        return self._trees.get(commit, lambda: self._store.get("checkouts", commit, build))

    def _mirror(self, url: str) -> Path:
        def get() -> Path:
            # A mirror that was filled from a shallow clone would stay shallow.
            key = digest(redact(url), "shallow") if is_shallow_clone(url) else digest(redact(url))
            return self._store.get("git", key, _start_mirror)

        return self._mirrors.get(url, get)

    def _fetch(self, url: str, *refs: str) -> Output:
        mirror = self._mirror(url)
        with self._store.locked(mirror):
            for stale in mirror.glob("refs/**/*.lock"):  # left by a kill
                stale.unlink()
            if (path := local_path(url)) and (promisor := promisor_of(path)):
                _copy_partial_clone(path, mirror, promisor)
            options: tuple[str, ...] = ("-q", "--prune", "--force", "--update-shallow")
            if local_path(url):  # git passes no `-c` on to the process that reads the clone
                options += ("--upload-pack", "git -c 'safe.directory=*' upload-pack")
            done = git("fetch", *options, "--", url, *refs, cwd=mirror)
            self._store.record_size(mirror)
        return done

    def _update(self, url: str) -> None:
        kinds = ("heads", "tags", "remotes")  # a user's clone has most branches as `origin/...`
        fetched = self._fetch(url, *(f"refs/{kind}/*:refs/{kind}/*" for kind in kinds))
        _must(fetched, f"fetch {url}")
        self._fetch(url, f"HEAD:{_DEFAULT_BRANCH}")

    def _look_up(self, url: str, revision: str) -> str:
        """The commit in the mirror as it is. Empty if there is none."""
        name = re.sub(r"^HEAD\b", _DEFAULT_BRANCH, revision)
        words = ("rev-parse", "-q", "--verify", "--end-of-options", f"{name}^{{commit}}")
        return git(*words, cwd=self._mirror(url)).text.strip()

    def _find_commit(self, url: str, revision: str) -> str:
        known = self._look_up(url, revision)
        is_hash = len(revision) >= _SHORTEST_HASH and known.startswith(revision)
        if is_hash:
            return known
        try:
            self._updated.get(url, lambda: self._update(url))
        except Unbuildable:
            is_known_tag = known and self._look_up(url, f"refs/tags/{revision}")
            if is_known_tag:  # unlike a branch, it is not expected to have moved
                return known
            raise
        if found := self._look_up(url, revision):
            return found
        if tag := tag_of(revision, git("tag", cwd=self._mirror(url)).text.split()):
            return self._look_up(url, f"refs/tags/{tag}")
        # It may be a pull request's head, or a commit on no branch.
        other = f"refs/other/{digest(revision)}"
        if ":" not in revision and self._fetch(url, f"{revision}:{other}").ok:
            return self._look_up(url, other)
        raise Unbuildable(f"{redact(url)} has no revision '{revision}'")

    def _log(self, url: str, *span: str) -> dict[str, str]:
        words = ("log", "--first-parent", "--reverse", "--format=%H %cs", *span)
        listed = _must(git(*words, cwd=self._mirror(url)), "list commits")
        return dict(line.split() for line in listed.splitlines())
