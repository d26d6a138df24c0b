"""What the package indexes hold: files, with their upload days."""

from __future__ import annotations

import re
import urllib.parse
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any

import msgspec
from packaging.utils import canonicalize_name
from packaging.version import Version

from harness.envs.store import Store
from harness.errors import Unbuildable
from harness.model.lock import DEFAULT_INDEX, digest
from harness.model.redaction import quote_credentials, redact
from harness.model.wants import as_version
from harness.system import web
from harness.system.once import Once
from harness.system.settings import FIRST_INDEX, Settings

FRESH_SECONDS = 600
_ACCEPT = "application/vnd.pypi.simple.v1+json, application/vnd.pypi.simple.v1+html;q=0.2, text/html;q=0.1"
_ENDINGS = (".whl", ".egg", ".exe", ".gz", ".tgz", ".zip", ".bz2", ".xz")
_ARCHIVE = re.compile(r"(.+)\.(?:tar\.gz|tgz|zip|tar\.bz2|tar\.xz)")


class File(msgspec.Struct, frozen=True, array_like=True):
    """`index` is `default` or an address. Neither it nor `url` holds credentials."""

    filename: str
    version: str
    url: str
    index: str
    sha256: str | None = None
    day: str | None = None
    requires_python: str | None = None
    yanked: bool = False


def version_in(filename: str, name: str) -> str | None:
    """The version in the name of one of this package's files."""
    archive = _ARCHIVE.fullmatch(filename)
    if filename.endswith(".whl") and filename.count("-") >= 4:
        owner, text = filename.split("-")[:2]
    elif archive:
        owner, text = archive[1][: len(name)], archive[1][len(name) + 1 :]
    else:
        return None
    version = as_version(text) if canonicalize_name(owner) == name else None
    return str(version) if version else None


def stable(files: Iterable[File], *, pre: bool = False) -> list[Version]:
    """The releases that are not yanked, oldest first."""
    versions = {Version(text) for text in {file.version for file in files if not file.yanked}}
    return sorted(version for version in versions if pre or not version.is_prerelease)


def _links_in(html: bytes, base: str) -> list[dict[str, Any]]:
    from pypi_simple import RepositoryPage

    found = []
    for link in RepositoryPage.from_html(html, base).links:
        url, _, fragment = link.url.partition("#")
        found.append(
            {
                "filename": urllib.parse.unquote(
                    urllib.parse.urlsplit(url).path.rpartition("/")[2]
                ),
                "url": url,
                "hashes": dict(urllib.parse.parse_qsl(fragment)),
                "upload-time": link.attrs.get("data-upload-time"),
                "requires-python": link.attrs.get("data-requires-python"),
                "yanked": "data-yanked" in link.attrs,
            }
        )
    return found


def _is_other_page(html: bytes, name: str) -> bool:
    """Whether a page with no files is something else than an empty list, such as a notice of maintenance."""
    text = re.sub(r"<[^<>]*>", " ", html[:100_000].decode("utf-8", "replace"))
    words = set(map(canonicalize_name, re.findall(r"\w[\w.-]*\w|\w", text)))
    return (
        bool(words)
        and name not in words
        and "links" not in words
        and b"pypi:repository-version" not in html
    )


def _read_page(url: str, absent: Sequence[int], name: str | None) -> list[dict[str, Any]]:
    """`name` is the package that the page is for; None for a flat list."""
    if path := web.local_path(url):
        page = path / "index.html" if path.is_dir() else path
        if page.is_file():
            return _links_in(page.read_bytes(), page.as_uri())
        return [{"filename": file.name, "url": file.as_uri()} for file in path.glob("*")]
    response = web.get(url, {"Accept": _ACCEPT})
    if response.status_code in absent:
        return []
    try:
        if response.status_code != 200:
            raise ValueError(f"HTTP {response.status_code}")
        if "json" not in response.headers.get("Content-Type", ""):
            links = _links_in(response.content, response.url)
            has_files = any(link["filename"].endswith(_ENDINGS) for link in links)
            if name and not has_files and _is_other_page(response.content, name):
                raise ValueError("it is some other page")
            return links
        page = msgspec.json.decode(response.content)
        if not (version := str(page.get("meta", {}).get("api-version", "1.0"))).startswith("1."):
            raise ValueError(f"it speaks version {version} of the index API, not 1")
        return [
            file
            if "://" in file["url"]
            else file | {"url": urllib.parse.urljoin(response.url, file["url"])}
            for file in page["files"]
        ]
    except (ValueError, KeyError, AttributeError, TypeError, msgspec.MsgspecError) as error:
        cure = "Check the index's address and credentials."
        raise Unbuildable(
            redact(f"{url} gave no list of files ({error}). {cure}"), transient=True
        ) from None


class Index:
    """A page is fetched at most once per harness, and kept for ten minutes for callers that need no `fresh` one."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self._store = store
        self.settings = settings
        self._fetched: Once[list[File]] = Once()
        self._recalled: Once[list[File]] = Once()
        self._lacking: set[tuple[str, ...]] = set()

    @cached_property
    def default(self) -> str:
        if known := self.settings.default or self._store.recall("pages", "default", str, 86400):
            return known
        from pypi_simple import (
            PYPI_SIMPLE_ENDPOINT,  # a slow import, which the memory above spares most runs
        )

        self._store.remember("pages", "default", address := PYPI_SIMPLE_ENDPOINT.rstrip("/"))
        return address

    def files(self, name: str, indexes: Sequence[str] = (), *, fresh: bool = False) -> list[File]:
        """A package's files in these indexes, the user's and the default one; else in the user's flat lists."""
        found = self._among(
            indexes, lambda index: self.page(index, name, fresh=fresh)
        ) or self.linked(name)
        if not found:
            self._lacking.add((name, *indexes))
        return found

    def _among(self, indexes: Sequence[str], page: Callable[[str], list[File]]) -> list[File]:
        labels = [] if self.settings.no_index else [*indexes, *self.settings.extra, DEFAULT_INDEX]
        pages = filter(None, map(page, labels))
        return (
            next(pages, [])
            if self.settings.strategy == FIRST_INDEX
            else [file for one in pages for file in one]
        )

    def newest(
        self, name: str, indexes: Sequence[str], on_outage: Callable[[str], None]
    ) -> list[File]:
        """Fresh `files`; or, with a word to `on_outage`, those that were last seen."""
        try:
            return self.files(name, indexes, fresh=True)
        except Unbuildable:
            last = self._among(
                indexes, lambda i: self._store.recall("pages", self._key(i, name), list[File]) or []
            )
            if not last:
                raise
        on_outage(f"the index is out of reach, so {name} may have newer releases")
        return last

    def lacks(self, name: str, indexes: Sequence[str]) -> bool:
        """Whether `files` has looked for this package and found none. It asks nobody."""
        return (name, *indexes) in self._lacking

    def linked(self, name: str) -> list[File]:
        return [file for link in self.settings.links for file in self.page(link, name, fresh=True)]

    def _key(self, index: str, name: str) -> str:
        return digest(
            redact(self.settings.default or "") if index == DEFAULT_INDEX else redact(index), name
        )

    def page(self, index: str, name: str, *, fresh: bool = False) -> list[File]:
        key = self._key(index, name)

        def fetch() -> list[File]:
            return self._fetched.get(key, lambda: self._fetch(index, name, key))

        if fresh:
            return fetch()
        return self._recalled.get(
            key, lambda: self._store.recall("pages", key, list[File], FRESH_SECONDS) or fetch()
        )

    def _fetch(self, index: str, name: str, key: str) -> list[File]:
        address = self.default if index == DEFAULT_INDEX else quote_credentials(index.rstrip("/"))
        is_flat = address in self.settings.links or address.endswith(".html")
        # PyTorch's index, among others, answers 403 for a package that it does not have.
        absent = (404, 410) if index == DEFAULT_INDEX or "@" in address else (403, 404, 410)
        files = [
            File(
                entry["filename"],
                version,
                redact(entry["url"].partition("?")[0]) + "".join(entry["url"].partition("?")[1:]),
                redact(index).rstrip("/"),
                str((entry.get("hashes") or {}).get("sha256") or "").lower() or None,
                str(entry.get("upload-time") or "")[:10] or None,
                entry.get("requires-python"),
                bool(entry.get("yanked")),
            )
            for entry in _read_page(
                address if is_flat else f"{address}/{name}/", absent, None if is_flat else name
            )
            if (version := version_in(entry.get("filename", ""), name))
        ]
        self._store.remember("pages", key, files)
        return files

    def with_credentials(self, url: str, indexes: Sequence[str] = ()) -> str:
        """The address of a file or a locked index, with the credentials that an index on its host was given."""
        parts = urllib.parse.urlsplit(url)
        for known in (
            *indexes,
            self.settings.default or "",
            *self.settings.extra,
            *self.settings.links,
        ):
            theirs = urllib.parse.urlsplit(quote_credentials(known))
            if theirs.scheme == parts.scheme and theirs.netloc.rpartition("@")[1:] == (
                "@",
                parts.netloc,
            ):
                return parts._replace(netloc=theirs.netloc).geturl()
        return url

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
