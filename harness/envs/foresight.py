"""Which modules some source will import, read from its text and theirs. Nothing is run.

It only decides what is compiled before a case's first attempt, so a miss or an extra costs time and nothing else.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator

_IMPORT = re.compile(
    r"\n( {4}|\t)?(?:import ([\w., ]+)|from (\.*)([\w.]*) import (\([^)]{0,9000}|[\w, ]*))"
)
_LAST_HEAD = re.compile(r".*\n([^\s#)].{0,80})", re.DOTALL)
_USUALLY_ENTERED = re.compile(
    r"(?:try|else|with|if)\b(?![^\n]*(?:TYPE_CHECKING|__main__|False|sys\.|os\.))"
)


def _names(text: str) -> list[str]:
    return [words[0] for part in re.sub(r"#.*|\(", "", text).split(",") if (words := part.split())]


def imports_in(source: str, package: str = "") -> Iterator[str]:
    """The names that a module imports as it loads: not those in its functions. Some are attributes, not modules."""
    source, done, is_entered = f"\n{source}", 0, False
    for found in _IMPORT.finditer(source):
        indent, plain, dots, origin, taken = found.groups()
        if head := indent and _LAST_HEAD.match(source, done, found.start()):
            is_entered = bool(_USUALLY_ENTERED.match(head[1]))
        done, is_entered = found.end(), is_entered and bool(indent)
        if indent and not is_entered:
            continue
        if plain:
            yield from _names(plain)
            continue
        above = package.rsplit(".", len(dots) - 1)[0] if dots else ""
        yield (origin := ".".join(filter(None, [above, origin])))
        yield from (f"{origin}.{name}" for name in _names(taken))


def foresee(scripts: Iterable[str], read: Callable[[str], tuple[str, bool] | None]) -> set[str]:
    """`read` gives a module's source and whether it is a package, or None if there is no such module."""
    pending = [name for script in scripts for name in imports_in(script)]
    asked: set[str] = set()
    found: set[str] = set()
    while pending:
        if 0 < len(name := pending.pop()) < 300 and name not in asked:
            asked.add(name)
            pending.append(parent := name.rpartition(".")[0])
            if module := read(name):
                found.add(name)
                pending += imports_in(module[0], name if module[1] else parent)
    return found
