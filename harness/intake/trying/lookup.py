"""Finding where an installed package keeps a name, by reading its sources. None of it runs."""

from __future__ import annotations

import re

from harness.envs.environment import Environment

_NOT_PUBLIC = re.compile(r"(?:^|\.)(?:tests?|testing|benchmarks|examples|conftest|externals)\b")


def import_of(name: str, package: str, env: Environment) -> str | None:
    """An import by the shortest path, which later releases are the likeliest to keep."""
    sources = {}
    for module, (owner, path) in env.modules.items():
        if owner == package and path.endswith(".py") and not _NOT_PUBLIC.search(module):
            sources[module] = (env.site / path).read_text("utf-8", "replace")

    definition = re.compile(rf"^(?:(?:class|def) {name}\b|(?:\w+ = )*{name} = )", re.MULTILINE)
    homes = [module for module, text in sources.items() if definition.search(text)]
    places = [_outermost_exporter(name, home, sources) for home in homes]
    places += [module.rpartition(".")[0] for module in sources if module.endswith(f".{name}")]
    if not places:
        return None
    shortest = min(places, key=lambda module: (module.count("."), "._" in module, module))
    return f"from {shortest} import {name}"


def _outermost_exporter(name: str, home: str, sources: dict[str, str]) -> str:
    """Goes up for as long as each package imports the name, or all names, from below."""
    while "." in home:
        parent, _, child = home.rpartition(".")
        exports = rf"^from [\w.]+ import (?:\([^)]*|.*)\b{name}\b|\b{child} import \*"
        if not re.search(exports, sources.get(parent, ""), re.MULTILINE):
            break
        home = parent
    return home
