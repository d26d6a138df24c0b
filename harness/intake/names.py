"""Package names as reports spell them, from `data/names.yaml`."""

from __future__ import annotations

from collections.abc import Collection
from functools import cache
from pathlib import Path

import msgspec
import yaml
from packaging.utils import canonicalize_name


class Names(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    aliases: dict[str, str]
    twins: list[list[str]]
    known: set[str]
    native: set[str]
    tools: set[str]
    own: set[str]
    habits: dict[str, str]
    landmarks: dict[str, dict[int, list[str]]]

    def on_pypi(self, name: str) -> str:
        plain = canonicalize_name(name)
        return self.aliases.get(name.lower()) or self.aliases.get(plain, plain)

    def family(self, name: str) -> list[str]:
        return next((twins for twins in self.twins if name in twins), [name])

    def provider(self, module: str, listed: Collection[str]) -> str:
        """The package that gives a module: by preference, one that the report lists."""
        name = self.aliases.get(".".join(module.split(".")[:2])) or self.on_pypi(
            module.partition(".")[0].strip("_")
        )
        guesses = [*self.family(name), f"python-{name}", f"py{name}", f"{name}-python"]
        return next((guess for guess in guesses if guess in listed), name)

    @property
    def spoken(self) -> set[str]:
        """Words that name a package in prose. A few aliases are more often something else."""
        words = {
            *self.aliases,
            *self.aliases.values(),
            *self.known,
            *(name for twins in self.twins for name in twins),
        }
        return words - {"git", "openssl", "yaml", "crypto", "magic", "serial", "attr"}


@cache
def names() -> Names:
    text = (Path(__file__).parents[1] / "data" / "names.yaml").read_text("utf-8")
    return msgspec.convert(yaml.safe_load(text), Names)
