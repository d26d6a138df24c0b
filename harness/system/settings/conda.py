"""The user's conda settings: their channels, and where each channel is served from."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec
import yaml

from harness.errors import BadInput
from harness.model.case.conda_spec import DEFAULT_CHANNEL
from harness.model.text.display import one_line
from harness.record import Record

_ANACONDAS = re.compile(
    r"""
      ^ (?: defaults | main | r | msys2 | free | anaconda ) $
    | (?: ^ | / ) pkgs/ (?: main | r | msys2 | free | pro ) $
    | repo\.anaconda\. | anaconda\.org/ (?: main | anaconda | r ) $
    """,
    re.VERBOSE,
)
_NAMES = (".condarc", "condarc", "condarc.d/*.yml", "condarc.d/*.yaml")


def is_usable_channel(name: str) -> bool:
    """Whether packages may be taken from a channel.

    Anaconda's own may not, by any name or mirror: nobody accepts their terms by running a case.
    """
    return name != "nodefaults" and not _ANACONDAS.search(name.rstrip("/"))


class CondaSettings(Record, frozen=True):
    """The keys of a `.condarc` that say where packages come from."""

    channels: tuple[str, ...] = ()
    channel_alias: str = ""
    custom_channels: dict[str, str] = {}
    mirrored_channels: dict[str, list[str]] = {}

    def channels_for(self, own: Sequence[str]) -> list[str]:
        """A case's, the user's and conda-forge, in order of priority."""
        names = dict.fromkeys([*own, *self.channels, DEFAULT_CHANNEL])
        return list(filter(is_usable_channel, names))

    def address(self, channel: str) -> str:
        """An address, or a name that rattler looks up in its own default place."""
        if "://" in channel:
            return channel
        if channel == DEFAULT_CHANNEL and (mirror := os.environ.get("REPRO_CONDA_CHANNEL")):
            return mirror
        if mirrors := self.mirrored_channels.get(channel):
            return mirrors[0]
        root = self.custom_channels.get(channel) or self.channel_alias
        return f"{root.rstrip('/')}/{channel}" if root else channel


def _files() -> Iterator[Path]:
    """The files that conda and mamba read. The one that counts most comes last."""
    home = Path.home()
    folders = [Path("/etc/conda"), Path("/var/lib/conda")]
    if config := os.environ.get("XDG_CONFIG_HOME"):
        folders.append(Path(config, "conda"))
    for folder in (*folders, home / ".config/conda", home / ".conda"):
        yield from (path for name in _NAMES for path in sorted(folder.glob(name)))
    yield from (home / ".condarc", home / ".mambarc")
    for name in ("CONDARC", "MAMBARC"):
        if os.environ.get(name):
            yield Path(os.environ[name]).expanduser()


def _merged(earlier: object, later: object) -> object:
    """As conda merges two files' values: lists join, the later first, and so do tables."""
    if isinstance(earlier, list) and isinstance(later, list):
        return [*later, *(one for one in earlier if one not in later)]
    if isinstance(earlier, dict) and isinstance(later, dict):
        return earlier | later
    return later


def read_conda_settings() -> CondaSettings:
    merged: dict[str, object] = {}
    for path in filter(Path.is_file, _files()):
        text = os.path.expandvars(path.read_text("utf-8-sig", "replace"))
        try:
            data = msgspec.convert(yaml.safe_load(text) or {}, dict[str, object])
            merged |= {
                key: _merged(merged.get(key), value)
                for key, value in data.items()
                if value is not None
            }
            msgspec.convert(merged, CondaSettings)
        except (yaml.YAMLError, msgspec.ValidationError) as error:
            raise BadInput(f"{path}: {one_line(str(error))}. Mend these conda settings.") from None
    if channels := os.environ.get("CONDA_CHANNELS"):
        merged["channels"] = _merged(merged.get("channels"), channels.split(","))
    if alias := os.environ.get("CONDA_CHANNEL_ALIAS"):
        merged["channel_alias"] = alias
    return msgspec.convert(merged, CondaSettings)
