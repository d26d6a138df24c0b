"""Functions that one DLL imports and another does not export.

Windows refuses to load the first. Wine binds the import to a stub, says so in its log, and goes on.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from harness.envs.environment import Environment
from harness.model.results.run import Raised
from harness.record import Record

# 0020:0024:warn:module:import_dll No implementation for libiomp5md.dll.__kmpc_masked imported
# from L"Z:\\env\\torch\\lib\\torch_cpu.dll", setting to 0x1c0000
_STUBBED = re.compile(
    r"""
    No[ ]implementation[ ]for[ ] (?P<library> \S+ ) \. (?P<function> [^\s.]+ )
    [ ]imported[ ]from[ ]L" (?: .* \\ )? (?P<importer> [^\\"]+ ) "
    """,
    re.VERBOSE,
)
# Windows words the error in the user's language, and a symptom may quote either of these.
_NOT_FOUND = "The specified procedure could not be found. (找不到指定的程序。)"


class MissingExport(Record, frozen=True):
    """A function that a DLL imports from another, which lacks it."""

    library: str
    function: str
    importer: str

    @staticmethod
    def parse(line: str) -> MissingExport | None:
        found = _STUBBED.search(line)
        return MissingExport(**found.groupdict()) if found else None

    def __str__(self) -> str:
        return f"{self.importer} needs {self.function}, which {self.library} does not export"


def errors_on_windows(missing: Iterable[MissingExport], env: Environment) -> Iterator[Raised]:
    """What ctypes and `import` would raise. What Wine's own DLLs lack, Windows' may well have."""
    missing = list(missing)
    if not missing:
        return
    own_files: set[str] = set()
    for file in env.lock.files:
        own_files.update(path.rpartition("/")[2].lower() for path in env.record(file).hashes)
    for paths in env.conda_paths.values():
        own_files.update(entry.path.rpartition("/")[2].lower() for entry in paths)
    for export in missing:
        if export.library.lower() in own_files and not _is_microsofts(export.library):
            yield from _errors_for(export)
            return


def _is_microsofts(library: str) -> bool:
    """A wheel may carry a copy of the C++ runtime, and Wine still load its own."""
    return library.lower().startswith(("msvcp", "vcruntime", "vcomp", "concrt", "ucrt", "api-ms-"))


def _errors_for(export: MissingExport) -> Iterator[Raised]:
    bases = ("Exception", "BaseException")
    module = export.importer.partition(".")[0]
    loading = f"[WinError 127] {export}: {_NOT_FOUND}"
    importing = f"DLL load failed while importing {module}: {_NOT_FOUND} {export}"
    yield Raised("OSError", loading, ("OSError", *bases))
    yield Raised("ImportError", importing, ("ImportError", *bases))
