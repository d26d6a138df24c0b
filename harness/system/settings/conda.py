"""The user's conda settings: their channels, and where each channel is served from."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec
import yaml

from harness.errors import BadInput
from harness.model.case.conda_spec import DEFAULT_CHANNEL
from harness.model.text.display import one_line
from harness.record import Record


def is_usable_channel(name: str) -> bool:
    """Whether packages may be taken from a channel.

    `defaults` stands for Anaconda's channels, whose terms nobody accepts by running a case.
    """
    return name not in ("defaults", "nodefaults")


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
    """The one that counts most comes last."""
    home = Path.home()
    yield from (Path("/etc/conda/.condarc"), home / ".conda/.condarc", home / ".condarc")
    yield home / ".mambarc"
    for name in ("CONDARC", "MAMBARC"):
        if os.environ.get(name):
            yield Path(os.environ[name]).expanduser()


def read_conda_settings() -> CondaSettings:
    merged: dict[str, object] = {}
    for path in filter(Path.is_file, _files()):
        try:
            data = msgspec.convert(yaml.safe_load(path.read_bytes()) or {}, dict[str, object])
            merged |= {key: value for key, value in data.items() if value is not None}
            msgspec.convert(merged, CondaSettings)
        except (yaml.YAMLError, msgspec.ValidationError) as error:
            raise BadInput(f"{path}: {one_line(str(error))}. Mend these conda settings.") from None
    if channels := os.environ.get("CONDA_CHANNELS"):
        merged["channels"] = channels.split(",")
    if alias := os.environ.get("CONDA_CHANNEL_ALIAS"):
        merged["channel_alias"] = alias
    return msgspec.convert(merged, CondaSettings)
