"""A backlog of issues: from GitHub, from the output of `gh issue list`, or from a folder."""

from __future__ import annotations

import io
import itertools
import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO, Literal

import msgspec

from harness.errors import BadInput
from harness.intake.report import sources
from harness.intake.report.github import as_report
from harness.intake.report.text import Report
from harness.intake.services import Services
from harness.model.results.lock import digest
from harness.model.text.display import count
from harness.record import Record
from harness.system.files import sha256_of
from harness.system.github import list_issues
from harness.workspace.text import decode

State = Literal["open", "closed", "all"]

_GH_COMMAND = "gh issue list --limit 9999 --json number,title,body,createdAt,state,labels"
_NUMBERED = re.compile(r"(?:issue|gh|bug)?[-_# ]?(?P<number>\d{1,9})(?:[-_ ]\D.*)?", re.IGNORECASE)


class _Label(Record, frozen=True):
    name: str


class _Listed(Record, frozen=True):
    """An issue as `gh` prints it, or as the REST API does."""

    number: int
    title: str
    body: str | None
    createdAt: str | None = None
    created_at: str | None = None
    state: Literal["open", "closed", "OPEN", "CLOSED", "MERGED"] = "open"  # gh writes capitals
    labels: tuple[_Label | str, ...] = ()
    url: str = ""
    html_url: str = ""
    pull_request: object = None

    def has(self, state: State, labels: Sequence[str]) -> bool:
        own = {(one if isinstance(one, str) else one.name).lower() for one in self.labels}
        is_issue = self.pull_request is None and "/pull/" not in self.url
        has_state = state in ("all", self.state.lower())
        return is_issue and has_state and own.issuperset(map(str.lower, labels))


class BacklogIssue(Record, frozen=True):
    """One issue, unread."""

    id: str  # its number, or its file's name
    number: int | None
    title: str
    body: str = ""
    created: str | None = None
    url: str = ""
    file: Path | None = None  # which holds its text, in place of `body`

    @property
    def digest(self) -> str:
        """It changes when the issue is edited."""
        return digest(sha256_of(self.file) if self.file else [self.title, self.body, self.created])

    def report(self, services: Services) -> Report:
        """Raises BadInput for a file that is no report."""
        if self.file:
            return sources.read_report(str(self.file), io.BytesIO(), services)
        issue = {"title": self.title, "body": self.body, "created_at": self.created}
        return as_report(self.url, issue, comments=())


class Selection(Record, frozen=True):
    """Which issues of a backlog to take."""

    state: State = "open"
    labels: Sequence[str] = ()  # it must have them all
    limit: int | None = None


def read_backlog(
    source: str, wanted: Selection, stdin: IO[bytes], services: Services, say: Callable[[str], None]
) -> list[BacklogIssue]:
    """The issues, in the source's own order."""
    if source.startswith(("http://", "https://")):
        pages = list_issues(source, services.http, wanted.state, wanted.labels, say)
        listed: Iterable[_Listed] = (one for page in pages for one in _converted(page, source))
    elif Path(source).is_dir():
        if wanted.labels or wanted.state == "closed":
            raise BadInput(f"the reports in {source} have no state or label. Leave the option out.")
        return _in_folder(Path(source))[: wanted.limit]
    else:
        listed = _in_file(source, stdin)
        if wanted.state == "open" and (closed := sum(one.has("closed", ()) for one in listed)):
            say(f"left out {count(closed, 'closed issue')}; --state all takes them too")
    # A page of GitHub's may repeat an issue, if another was opened meanwhile.
    chosen = _each_once(one for one in listed if one.has(wanted.state, wanted.labels))
    return list(itertools.islice(chosen, wanted.limit))


def _each_once(listed: Iterable[_Listed]) -> Iterator[BacklogIssue]:
    seen = set()
    for one in listed:
        if one.number not in seen:
            seen.add(one.number)
            created, url = one.createdAt or one.created_at, one.html_url or one.url
            title = one.title.encode("utf-8", "replace").decode()  # JSON can spell half a pair
            body = (one.body or "").encode("utf-8", "replace").decode()
            yield BacklogIssue(str(one.number), one.number, title, body, created, url)


def _in_file(source: str, stdin: IO[bytes]) -> list[_Listed]:
    try:  # msgspec's own decoder would refuse the whole file for half of a surrogate pair
        document = json.loads(decode(stdin.read() if source == "-" else Path(source).read_bytes()))
    except OSError as error:
        fix = "Give a repository's address, a file of `gh issue list --json`, or a folder."
        raise BadInput(f"{source}: cannot be read: {error.strerror}. {fix}") from None
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{source}: not JSON: {error}. Save it with `{_GH_COMMAND}`.") from None
    return _converted(document, source)


def _converted(document: object, source: str) -> list[_Listed]:
    try:
        return msgspec.convert(document, list[_Listed])
    except msgspec.ValidationError as error:
        problem = f"this is no list of issues: {error}"
        raise BadInput(f"{source}: {problem}. Save one with `{_GH_COMMAND}`.") from None


def _in_folder(folder: Path) -> list[BacklogIssue]:
    """A file's name gives the number, if no other file's gives the same."""
    files = sorted(one for one in folder.iterdir() if one.is_file() and one.name[0] != ".")
    if not files:
        raise BadInput(f"{folder} holds no file. Put one report in each.")
    numbers = list(map(_number_of, files))
    uses = Counter(numbers)
    issues = []
    for file, number in zip(files, numbers, strict=True):
        own = number if uses[number] == 1 else None
        issues.append(
            BacklogIssue(file.name if own is None else str(own), own, file.name, file=file)
        )
    return issues


def _number_of(file: Path) -> int | None:
    found = _NUMBERED.fullmatch(file.stem)
    return int(found["number"]) if found else None
