"""The settings files through which uv is told of indexes. They keep credentials out of `ps`."""

from __future__ import annotations

import html
from collections.abc import Mapping, Sequence
from pathlib import Path

import tomli_w

from harness.envs.pypi.index.client import KEPT_SECONDS, Index
from harness.envs.pypi.index.files import File
from harness.record import Record
from harness.system.settings.merged import FIRST_INDEX, Access
from harness.system.tools import Words

Table = Mapping[str, object]
_KEEP = f"max-age={KEPT_SECONDS}"


class Config(Record, frozen=True):
    """Two ways to tell uv of the same indexes: `kept` reuses recent answers, and `fresh` asks.

    Many mirrors send no Cache-Control, so `kept` sets one. uv then ignores --refresh, which is why
    there are two files.
    """

    folder: Path
    indexes: tuple[str, ...]

    @property
    def kept(self) -> Words:
        return ("--config-file", self.folder / "kept.toml")

    @property
    def fresh(self) -> Words:
        return ("--config-file", self.folder / "fresh.toml", "--refresh")


def write_config(
    folder: Path,
    index: Index,
    access: Access,
    *,
    indexes: Sequence[str],
    offered: Sequence[File],
    metadata: Sequence[Table],
) -> Config:
    """Writes the settings for one call of uv.

    `offered` files come from places that uv is not told of, so that those supply nothing else.

    `metadata` says what source archives require, so that uv need not build them.
    """
    settings = index.settings
    further = (*indexes, *settings.extra)
    common: dict[str, object] = {
        "index-strategy": FIRST_INDEX,
        "allow-insecure-host": list(access.insecure_hosts),
        "dependency-metadata": list(metadata),
    }
    if further:
        common["index-strategy"] = settings.strategy or "unsafe-best-match"  # pip's way
    if offered:
        page = folder / "offered.html"
        page.write_text(_flat_list(offered, index, indexes), "utf-8")
        common["find-links"] = [page.as_uri()]

    fresh: list[dict[str, object]] = [{"url": url} for url in further]
    fresh.append({"url": index.default, "default": True})
    kept = [entry | {"cache-control": {"api": _KEEP, "files": _KEEP}} for entry in fresh]
    for name, entries in (("fresh", fresh), ("kept", kept)):
        sources: Table = {"no-index": True} if settings.no_index else {"index": entries}
        (folder / f"{name}.toml").write_text(tomli_w.dumps({**common, **sources}), "utf-8")
    return Config(folder, tuple(indexes))


def _flat_list(files: Sequence[File], index: Index, indexes: Sequence[str]) -> str:
    page = ""
    for file in files:
        url = index.with_credentials(file.url, indexes)
        if file.sha256:
            url += f"#sha256={file.sha256}"
        page += f'<a href="{html.escape(url)}"></a>\n'
    return page
