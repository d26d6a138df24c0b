"""What a report's code needs: third-party modules, and files."""

from __future__ import annotations

import ast
import re
import sys
from collections.abc import Iterator

from harness.model.text.source import nodes, parse

# With those that earlier Pythons had.
STANDARD = frozenset({*sys.stdlib_module_names, "distutils", "imp", "cgi"})
_IMPORT = re.compile(r"\bfrom (?P<source>[\w.]{1,80}) import \w+|\bimport (?P<module>[\w.]{1,80})")
_MODULE = re.compile(r"_*[A-Za-z]\w*[A-Za-z0-9](?:\.\w+)*|[A-Za-z](?:\.\w+)*", re.ASCII)
_LONGEST_PATH = 300
_DATA_FILE = re.compile(
    r"""
      (?: [A-Za-z]:[\\/] | /(?: home | Users | data | mnt )/ ) .+
    | [^\s:]+ \. (?: csv | xlsx? | png | jpe?g | npy | pth? | pkl | h5 | parquet | wav | ya?ml )
    """,
    re.VERBOSE,
)
_WRITES = re.compile(r"""save|to_\w+\(|write|dump|["']wb?["']""")


def modules_in(code: str) -> list[str]:
    """The modules that some code imports, in order. If it does not parse, it is read as text."""
    found = dict.fromkeys(_imported(code))
    third_party = [name for name in found if name.partition(".")[0] not in STANDARD]
    return list(filter(_MODULE.fullmatch, third_party))


def _imported(code: str) -> Iterator[str]:
    if parse(code) is None:
        yield from (found["source"] or found["module"] for found in _IMPORT.finditer(code))
    for node in nodes(code):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module


def files_read(code: str) -> list[str]:
    """Files that some code seems to read, and that no report brings along."""
    if _WRITES.search(code):
        return []
    constants = [node.value for node in nodes(code) if isinstance(node, ast.Constant)]
    texts = [text for text in constants if isinstance(text, str) and len(text) < _LONGEST_PATH]
    return list(dict.fromkeys(filter(_DATA_FILE.fullmatch, texts)))
