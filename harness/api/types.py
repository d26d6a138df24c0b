"""The types of the arguments that most of the API's functions take."""

from __future__ import annotations

import os
from pathlib import Path

# A word of a command line: a case's name or path, `AXIS=VALUE`, or `matrix=NAME`.
Word = str | os.PathLike[str]
# The workspace. With None, it is the nearest folder upward that has cases/.
Root = Path | str | None
