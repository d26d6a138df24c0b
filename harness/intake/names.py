"""Package names as reports spell them, from `data/names.yaml`."""

from __future__ import annotations

from collections.abc import Collection
from functools import cache

import msgspec
import yaml
from packaging.utils import canonicalize_name

from harness.record import Record
from harness.system.files import DATA_FOLDER

_NAMES_FILE = DATA_FOLDER / "names.yaml"
# In prose, these aliases more often mean something other than a Python package.
_AMBIGUOUS_WORDS = {"git", "openssl", "yaml", "crypto", "magic", "serial", "attr"}


class Names(Record, frozen=True, forbid_unknown_fields=True):
    """What the importer knows of packages without asking an index."""

    aliases: dict[str, str]  # PyPI's name by import name, conda name or spoken name
    modules: dict[str, str]  # a package's top-level module, where the name does not give it
    twins: list[list[str]]  # groups of packages that give the same module
    known: set[str]  # further names that count as a package in prose
    native: set[str]  # conda packages with no Python code that PyPI has too
    conda_variants: dict[str, dict[str, str]]  # what to ask conda-forge for, to get a library
    tools: set[str]  # what starts or watches a script, and is no part of it
    own: set[str]  # modules that are most likely the reporter's own
    gpu_use: str  # a verbose pattern for code that needs a GPU,
    gpu_check: str  # and one for code that asks first
    landmarks: dict[str, dict[int, list[str]]]  # Pythons, by standard library function and line

    def on_pypi(self, name: str) -> str:
        """PyPI's name for a package: `scikit-learn` for `sklearn`."""
        # As typed first: an alias such as `google.protobuf` is not a canonical name.
        alias = self.aliases.get(name.lower())
        if alias:
            return alias
        canonical = canonicalize_name(name)
        return self.aliases.get(canonical, canonical)

    def family(self, name: str) -> list[str]:
        """A package and its twins."""
        for group in self.twins:
            if name in group:
                return group
        return [name]

    def provider(self, module: str, listed: Collection[str]) -> str:
        """The package that gives a module: by preference, one that the report lists."""
        parts = module.split(".")
        namespaced = ".".join(parts[:2])  # google.protobuf
        top_level = parts[0].strip("_")  # _pytest is pytest's
        name = self.aliases.get(namespaced) or self.on_pypi(top_level)

        guesses = [*self.family(name), f"python-{name}", f"py{name}", f"{name}-python"]
        for guess in guesses:
            if guess in listed:
                return guess
        return name

    def module(self, package: str) -> str:
        """The likely name of a package's top-level module: `sklearn` for `scikit-learn`."""
        first_twin = self.family(package)[0]
        return self.modules.get(first_twin, first_twin.replace("-", "_"))

    @property
    def spoken(self) -> set[str]:
        """Words that name a package in prose."""
        words = set(self.known)
        words.update(self.aliases.keys())
        words.update(self.aliases.values())
        for group in self.twins:
            words.update(group)
        return words - _AMBIGUOUS_WORDS


@cache
def names() -> Names:
    """The table that ships with the harness."""
    data = yaml.safe_load(_NAMES_FILE.read_text("utf-8"))
    return msgspec.convert(data, Names)
