"""The package indexes: the case's, the user's and the default one."""

from __future__ import annotations

import urllib.parse
from collections.abc import Callable, Sequence
from functools import cached_property

from harness.envs.pypi.index.files import File, version_in
from harness.envs.pypi.index.pages import Entry, read_page
from harness.errors import Unbuildable
from harness.model.results.lock import DEFAULT_INDEX, digest
from harness.model.text.redaction import quote_credentials, redact
from harness.store.core import Store
from harness.system.http import Http
from harness.system.once import Once
from harness.system.settings.merged import FIRST_INDEX, Settings

KEPT_SECONDS = 600
_DAY_SECONDS = 86400
_GONE = (404, 410)
_FORBIDDEN = 403


def _as_file(entry: Entry, version: str, index: str) -> File:
    # The query stays whole: a signed address needs it.
    address, mark, query = entry["url"].partition("?")
    sha256 = (entry.get("hashes") or {}).get("sha256") or ""
    upload_time = entry.get("upload-time") or ""
    return File(
        filename=entry["filename"],
        version=version,
        url=redact(address) + mark + query,
        index=index,
        sha256=str(sha256).lower() or None,
        day=str(upload_time)[: len("YYYY-MM-DD")] or None,
        requires_python=entry.get("requires-python"),
        yanked=bool(entry.get("yanked")),
    )


class Index:
    """A harness fetches a page at most once. Unless it must be `fresh`, a kept one will do."""

    def __init__(self, store: Store, http: Http, settings: Settings) -> None:
        self.settings = settings
        self._store = store
        self._http = http
        self._fetched: Once[list[File]] = Once()
        self._recalled: Once[list[File]] = Once()
        self._lacking: set[tuple[str, ...]] = set()

    @cached_property
    def default(self) -> str:
        """The address of the default index."""
        known = self.settings.default or self._store.recall("pages", "default", str, _DAY_SECONDS)
        if known:
            return known
        from pypi_simple import PYPI_SIMPLE_ENDPOINT  # slow to load, so its answer is remembered

        address = PYPI_SIMPLE_ENDPOINT.rstrip("/")
        self._store.remember("pages", "default", address)
        return address

    def files(self, name: str, indexes: Sequence[str] = (), *, fresh: bool = False) -> list[File]:
        """A package's files in the indexes; or else in the user's `find-links`."""
        found = self._among(indexes, lambda index: self.page(index, name, fresh=fresh))
        found = found or self.linked(name)
        if not found:
            self._lacking.add((name, *indexes))
        return found

    def newest(
        self, name: str, indexes: Sequence[str], on_outage: Callable[[str], None]
    ) -> list[File]:
        """Fresh `files`; or, with a word to `on_outage`, those that were last seen."""
        try:
            return self.files(name, indexes, fresh=True)
        except Unbuildable:
            last_seen = self._among(indexes, lambda index: self._kept(index, name))
            if not last_seen:
                raise
        on_outage(f"the index is out of reach, so {name} may have newer releases")
        return last_seen

    def check_is_up(self, name: str, indexes: Sequence[str]) -> None:
        """Asks for a package's pages once more, only for the fault that this may raise."""
        self._among(indexes, lambda index: self._fetch(index, name))

    def lacks(self, name: str, indexes: Sequence[str]) -> bool:
        """Whether `files` has looked for this package and found none. It asks nobody."""
        return (name, *indexes) in self._lacking

    def linked(self, name: str) -> list[File]:
        files = []
        for link in self.settings.links:
            files += self.page(link, name, fresh=True)
        return files

    def page(self, index: str, name: str, *, fresh: bool = False) -> list[File]:
        key = self._key(index, name)

        def fetch() -> list[File]:
            return self._fetched.get(key, lambda: self._fetch(index, name))

        if fresh:
            return fetch()
        return self._recalled.get(key, lambda: self._kept(index, name, KEPT_SECONDS) or fetch())

    def locate(
        self, name: str, filename: str, index: str | None, indexes: Sequence[str] = ()
    ) -> File:
        """Where a locked file is today."""
        address = self.with_credentials(index or DEFAULT_INDEX, indexes)
        for fresh in (False, True):
            for file in self.page(address, name, fresh=fresh):
                if file.filename == filename:
                    return file
        raise Unbuildable(f"{filename} is no longer in the {index} index")

    def with_credentials(self, url: str, indexes: Sequence[str] = ()) -> str:
        """An address, with the credentials that an index on its host was given."""
        parts = urllib.parse.urlsplit(url)
        settings = self.settings
        for known in (*indexes, settings.default or "", *settings.extra, *settings.links):
            theirs = urllib.parse.urlsplit(quote_credentials(known))
            _, has_credentials, host = theirs.netloc.rpartition("@")
            if has_credentials and theirs.scheme == parts.scheme and host == parts.netloc:
                return parts._replace(netloc=theirs.netloc).geturl()
        return url

    def _among(self, indexes: Sequence[str], page: Callable[[str], list[File]]) -> list[File]:
        if self.settings.no_index:
            return []
        files = []
        for index in (*indexes, *self.settings.extra, DEFAULT_INDEX):
            files += page(index)
            if files and self.settings.strategy == FIRST_INDEX:
                break
        return files

    def _key(self, index: str, name: str) -> str:
        if index == DEFAULT_INDEX:
            index = self.settings.default or ""
        return digest(redact(index), name)

    def _kept(self, index: str, name: str, max_age: float | None = None) -> list[File]:
        return self._store.recall("pages", self._key(index, name), list[File], max_age) or []

    def _fetch(self, index: str, name: str) -> list[File]:
        label = redact(index).rstrip("/")
        files = []
        for entry in self._entries(index, name):
            if version := version_in(entry.get("filename", ""), name):
                files.append(_as_file(entry, version, label))
        self._store.remember("pages", self._key(index, name), files)
        return files

    def _entries(self, index: str, name: str) -> list[Entry]:
        absent: tuple[int, ...] = _GONE
        if index == DEFAULT_INDEX:
            address = self.default
        else:
            address = quote_credentials(index.rstrip("/"))
            # PyTorch's index, among others, answers 403 for a package that it does not have.
            # With credentials, it more likely means that they are wrong.
            if "@" not in address:
                absent += (_FORBIDDEN,)
        is_flat = address in self.settings.links or address.endswith(".html")
        if is_flat:
            return read_page(self._http, address, absent=absent, name=None)
        return read_page(self._http, f"{address}/{name}/", absent=absent, name=name)
