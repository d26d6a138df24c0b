"""The settings files through which uv is told of indexes."""

from __future__ import annotations

import html
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import tomli_w

from harness.envs.index import FRESH_SECONDS, File, Index
from harness.system.settings import FIRST_INDEX, Access

Words = Sequence[str | Path]


@dataclass(frozen=True)
class Config:
    """Two ways to tell uv of the same indexes: `kept` reuses their answers for ten minutes, and `fresh` asks again.

    Many mirrors send no Cache-Control, so `kept` sets one. uv then ignores --refresh, which is why there are two files.
    """

    folder: Path
    indexes: tuple[str, ...]

    @property
    def kept(self) -> Words:
        return "--config-file", self.folder / "kept.toml"

    @property
    def fresh(self) -> Words:
        return "--config-file", self.folder / "fresh.toml", "--refresh"


def write_config(
    folder: Path,
    index: Index,
    access: Access,
    indexes: Sequence[str],
    offered: Sequence[File],
    more: Mapping[str, object],
) -> Config:
    """Writes settings files, which keep credentials off the command line.

    `offered` files come from places that uv is not told of, so that those places supply nothing else.
    """
    settings = index.settings
    listed: list[dict[str, object]] = [{"url": url} for url in (*indexes, *settings.extra)]
    config = {name.replace("_", "-"): value for name, value in more.items()}
    config["index-strategy"] = (settings.strategy or "unsafe-best-match") if listed else FIRST_INDEX
    config["allow-insecure-host"] = list(access.insecure_hosts)
    listed.append({"url": index.default, "default": True})
    if offered:
        urls = (
            index.with_credentials(file.url, indexes)
            + (f"#sha256={file.sha256}" if file.sha256 else "")
            for file in offered
        )
        page = "".join(f'<a href="{html.escape(url)}"></a>\n' for url in urls)
        (folder / "offered.html").write_text(page, "utf-8")
        config["find-links"] = [(folder / "offered.html").as_uri()]
    keeping = {"cache-control": dict.fromkeys(("api", "files"), f"max-age={FRESH_SECONDS}")}
    for name, entries in (("fresh", listed), ("kept", [entry | keeping for entry in listed])):
        where = {"no-index": True} if settings.no_index else {"index": entries}
        (folder / f"{name}.toml").write_text(tomli_w.dumps(config | where), "utf-8")
    return Config(folder, tuple(indexes))
