"""Reading one page of a package index: JSON (PEP 691), HTML (PEP 503), or a local folder."""

from __future__ import annotations

import re
import urllib.parse
from collections.abc import Collection
from typing import Any

import msgspec
from packaging.utils import canonicalize_name

from harness.errors import Unbuildable
from harness.model.text.redaction import redact
from harness.system.http import Http, local_path

Entry = dict[str, Any]  # one file, with the keys of PEP 691
_ACCEPT = (
    "application/vnd.pypi.simple.v1+json, "
    "application/vnd.pypi.simple.v1+html;q=0.2, "
    "text/html;q=0.1"
)
_PACKAGE_ENDINGS = (".whl", ".egg", ".exe", ".gz", ".tgz", ".zip", ".bz2", ".xz")
_HTML_TAG = re.compile(r"<[^<>]*>")
_WORD = re.compile(r"\w[\w.-]*\w|\w")


def read_page(http: Http, url: str, *, absent: Collection[int], name: str | None) -> list[Entry]:
    """The files that one page of an index lists.

    `name` is the page's package, or None for a flat list. An `absent` status means no files.
    """
    if path := local_path(url):
        page = path / "index.html" if path.is_dir() else path
        if page.is_file():
            return _links_in(page.read_bytes(), page.as_uri())
        return [{"filename": file.name, "url": file.as_uri()} for file in path.glob("*")]
    response = http.get(url, {"Accept": _ACCEPT})
    if response.status_code in absent:
        return []
    try:
        if response.status_code != 200:
            raise ValueError(f"HTTP {response.status_code}")
        if "json" in response.headers.get("Content-Type", ""):
            return _read_json(response.content, response.url)
        return _read_html(response.content, response.url, name)
    except (ValueError, KeyError, AttributeError, TypeError, msgspec.MsgspecError) as error:
        fix = "Check the index's address and credentials."
        reason = f"{url} gave no list of files ({error}). {fix}"
        raise Unbuildable(redact(reason), transient=True) from None


def _read_json(content: bytes, base: str) -> list[Entry]:
    page = msgspec.json.decode(content)
    version = str(page.get("meta", {}).get("api-version", "1.0"))
    if not version.startswith("1."):
        raise ValueError(f"it speaks version {version} of the index API, not 1")
    entries = list(page["files"])
    for entry in entries:
        if "://" not in entry["url"]:  # joining is slow, and most addresses are whole
            entry["url"] = urllib.parse.urljoin(base, entry["url"])
    return entries


def _read_html(content: bytes, base: str, name: str | None) -> list[Entry]:
    entries = _links_in(content, base)
    has_files = any(entry["filename"].endswith(_PACKAGE_ENDINGS) for entry in entries)
    if name and not has_files and not _is_empty_list(content, name):
        raise ValueError("it is some other page")
    return entries


def _links_in(html: bytes, base: str) -> list[Entry]:
    from pypi_simple import RepositoryPage  # slow to load, and most indexes speak JSON

    entries = []
    for link in RepositoryPage.from_html(html, base).links:
        url, _, fragment = link.url.partition("#")
        filename = urllib.parse.urlsplit(url).path.rpartition("/")[2]
        entry = {
            "filename": urllib.parse.unquote(filename),
            "url": url,
            "hashes": dict(urllib.parse.parse_qsl(fragment)),
            "upload-time": link.attrs.get("data-upload-time"),
            "requires-python": link.attrs.get("data-requires-python"),
            "yanked": "data-yanked" in link.attrs,
        }
        entries.append(entry)
    return entries


def _is_empty_list(html: bytes, name: str) -> bool:
    """Whether a page with no files is the package's own, and not, say, a notice of maintenance."""
    if b"pypi:repository-version" in html:
        return True
    text = _HTML_TAG.sub(" ", html[:100_000].decode("utf-8", "replace"))
    words = set(map(canonicalize_name, _WORD.findall(text)))
    return not words or name in words or "links" in words
