"""Loading a package's public names on first use, so that a command pays only for what it needs."""

import ast
import importlib
from collections.abc import Callable
from pathlib import Path


def public_names(file: str) -> tuple[list[str], Callable[[str], object]]:
    """The `__all__` and `__getattr__` of the package whose `__init__.py` is `file`.

    The package lists its names once, as imports under `if TYPE_CHECKING`. A type checker reads
    them there, and so does this function.
    """
    modules: dict[str, str] = {}
    for node in ast.walk(ast.parse(Path(file).read_bytes())):
        if isinstance(node, ast.ImportFrom):
            modules |= {name.asname: str(node.module) for name in node.names if name.asname}

    def load(name: str) -> object:
        if name not in modules:
            raise AttributeError(f"{Path(file).parent.name} has no attribute '{name}'")
        return getattr(importlib.import_module(modules[name]), name)

    return sorted(modules), load
