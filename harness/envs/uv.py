"""Running uv with the user's indexes and nothing else of their settings, and reading its failures."""

from __future__ import annotations

import html
import os
import platform
import re
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

import tomli_w

from harness.envs.index import File, Index
from harness.envs.store import Store
from harness.errors import Conflict, Unbuildable
from harness.model.verdict import one_line
from harness.system.tools import Output, run_tool

_KEPT = re.compile(r"UV_(HTTP_.*|NATIVE_TLS|SYSTEM_CERTS|KEYRING_PROVIDER|CONCURRENT_.*|OFFLINE|LINK_MODE)")
_PASSING = re.compile(
    r"Request failed|error sending request|Failed to (fetch|download|extract|write|read|create|copy|persist|acquire)"
    r"|HTTP status|timed out|[Hh]ash mismatch|os error (5|13|24|28|30|122)\b|\b40[13] (Unauthorized|Forbidden)"
    r"|network (was|is) disabled|[Nn]etwork connectivity|error decoding response"
)


@cache
def _program() -> str:
    import uv

    return os.fsdecode(uv.find_uv_bin())


def failure(output: Output) -> Unbuildable:
    """uv's complaint as one line."""
    text = output.errors[max(0, output.errors.find("error:")) :]
    cause = re.split(r"\n\s*hint:", text.rpartition("cause:")[2])[0].removeprefix("error:")
    if output.code is None or output.code < 0 or _PASSING.search(output.errors):
        head = text.partition("\n")[0].removeprefix("error:") if "cause:" in text else ""
        return Unbuildable(one_line(f"{head}: {cause}" if head else cause, 300), transient=True, detail=output.errors)
    kind = Conflict if "No solution found" in text else Unbuildable
    return kind(one_line(cause, 400), detail=output.errors)


class Uv:
    def __init__(self, store: Store, index: Index) -> None:
        self._store = store
        self._index = index
        self._env = {
            name: value
            for name, value in os.environ.items()
            if _KEPT.fullmatch(name) or not name.startswith(("UV_", "PYTHON", "VIRTUAL_ENV", "CONDA_", "FORCE_COLOR"))
        }
        self._env |= {"UV_CACHE_DIR": str(store.root / "uv"), "UV_PYTHON_DOWNLOADS": "never"}
        self._env |= {"UV_NO_WRAP": "1", "NO_COLOR": "1", "UV_NO_PROGRESS": "1"}
        if os.environ.get("PIP_CERT"):
            self._env.setdefault("SSL_CERT_FILE", os.environ["PIP_CERT"])
        if release := platform.mac_ver()[0]:
            self._env.setdefault("MACOSX_DEPLOYMENT_TARGET", ".".join(release.split(".")[:2]))

    def run(self, *words: str | Path, cwd: Path | None = None, env: Mapping[str, str] | None = None) -> Output:
        config = [] if "--config-file" in words else ["--no-config"]
        return run_tool([_program(), *config, *words], env=self._env | dict(env or {}), cwd=cwd or self._store.session)

    def configure(
        self,
        folder: Path,
        indexes: Sequence[str],
        offered: Sequence[File] = (),
        more: Mapping[str, object] | None = None,
    ) -> list[str | Path]:
        """Writes a settings file, which keeps credentials off the command line, and gives the words that use it.

        `offered` files come from places that uv is not told of, so that those places supply nothing else.
        """
        settings = self._index.settings
        listed: list[dict[str, object]] = [{"url": url} for url in (*indexes, *settings.extra)]
        listed += [{"url": settings.default, "default": True}] if settings.default else []
        config: dict[str, object] = {"no-index": True} if settings.no_index else {"index": listed}
        config["index-strategy"] = os.environ.get("UV_INDEX_STRATEGY") or "unsafe-best-match"
        config["allow-insecure-host"] = list(settings.insecure_hosts)
        if offered:
            urls = (
                self._index.with_credentials(file.url, indexes) + (f"#sha256={file.sha256}" if file.sha256 else "")
                for file in offered
            )
            (folder / "offered.html").write_text(
                "".join(f'<a href="{html.escape(url)}"></a>\n' for url in urls), "utf-8"
            )
            config["find-links"] = [(folder / "offered.html").as_uri()]
        (folder / "uv.toml").write_text(tomli_w.dumps(config | dict(more or {})), "utf-8")
        return ["--config-file", folder / "uv.toml"]

    def forget(self, names: Sequence[str]) -> None:
        """Drops packages from uv's cache. Environments keep their own links to the files."""
        if names:
            for words in (("clean", *names), ("prune",)):  # cleaning by name can leave unpacked wheels behind
                self.run("cache", *words, env={"UV_LOCK_TIMEOUT": "20"})
