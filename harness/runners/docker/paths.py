"""Where a container sees the host's files."""

from __future__ import annotations

from pathlib import PurePath


def in_container(path: PurePath) -> str:
    r"""Where a container sees a path of the host.

    A path of the host is mounted at the same place; `C:\store` at `/C/store`.
    """
    if path.drive:
        return "/" + path.as_posix().replace(":", "", 1)
    return path.as_posix()
