"""One output, read as lines of words and numbers. Nothing is unpickled, and nothing is run."""

from __future__ import annotations

import csv
import hashlib
import io
import json
import re
import zipfile
from collections.abc import Callable, Hashable, Iterable
from pathlib import PurePosixPath
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from harness.record import Record

Numbers = NDArray[Any]

PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".bmp", ".tif", ".tiff", ".webp")
CHANNELS = 4  # red, green, blue and alpha
_FORMATS = ("PNG", "JPEG", "GIF", "BMP", "TIFF", "WEBP")  # Pillow would hand others to Ghostscript
_MOST_PIXELS = 2**24
_MOST_UNPACKED_BYTES = 2**28
_LARGEST_EXACT = 2**53  # beyond it, a float cannot tell two whole numbers apart

# -1.5e-3, 0.25 of "0.25s" and nan; but no part of 1.3.2, float64 or a whole number of 16 digits.
NUMBER = r"""
    (?<! [\w.] )
    (?: [-+]? (?: \d+ \. \d* | \. \d+ | \d{1,15} ) (?: [eE] [-+]? \d{1,3} )? (?! \.? \d )
      | [-+]? (?: nan | NaN | inf | Infinity ) \b )
"""
_TOKEN = re.compile(rf"(?P<number> {NUMBER} ) | \w+ | \S", re.VERBOSE | re.ASCII)
# NumPy 2 spells 0.5 as np.float64(0.5), and True as np.True_.
_NUMPY_SCALAR = re.compile(
    r"\b(?:np|numpy)\.(?:(?:u?int|float|complex|longdouble|str|bytes)\w*\(([^()]*)\)|(True|False)_)"
)


class Line(Record, frozen=True, eq=False):
    """A line of text, a row, an array or a picture."""

    words: tuple[Hashable, ...]  # all but its numbers. In text, None stands for each of those
    numbers: Numbers
    text: str | None = None  # as it was written, where spelling can count


class Content(Record, frozen=True):
    """One output of one attempt."""

    kind: Literal["text", "values", "picture", "bytes"]
    lines: list[Line]


def read_text(text: str) -> Content:
    return Content("text", [_as_line(line, text=line) for line in text.splitlines()])


def read_file(name: str, sha256: str, data: bytes | None) -> Content:
    """A file that was not kept, or is not what its name says, is known by its hash alone."""
    reader = _READERS.get(PurePosixPath(name).suffix.lower(), _as_plain_text)
    try:
        if data is not None:
            return reader(data)
    except Exception:  # these libraries have no common error for a damaged file
        pass
    return Content("bytes", [Line((sha256,), np.empty(0))])


def open_picture(data: bytes) -> Image.Image:
    """Its pixels alone. Raises OSError or ValueError."""
    with Image.open(io.BytesIO(data), formats=_FORMATS) as picture:
        if picture.width * picture.height > _MOST_PIXELS:
            raise ValueError("too many pixels")
        return Image.frombytes("RGBA", picture.size, picture.convert("RGBA").tobytes())


def _as_line(source: str, text: str | None = None) -> Line:
    tokens = list(_TOKEN.finditer(_NUMPY_SCALAR.sub(r"\1\2", source)))
    words = tuple(None if token["number"] else token[0] for token in tokens)
    return Line(words, np.array([float(one[0]) for one in tokens if one["number"]]), text)


def _as_plain_text(data: bytes) -> Content:
    if b"\0" in data:
        raise ValueError("no text")
    return read_text(data.decode("utf-8"))


def _as_table(data: bytes, delimiter: str) -> Content:
    rows = csv.reader(io.StringIO(data.decode("utf-8-sig"), newline=""), delimiter=delimiter)
    return Content("values", [_as_line(" | ".join(row)) for row in rows if row])


def _as_json(data: bytes) -> Content:
    """One line for each value, with the keys in order."""
    text = json.dumps(json.loads(data), sort_keys=True, indent=0, ensure_ascii=False)
    return Content("values", list(map(_as_line, text.split("\n"))))


def _as_array(name: str, data: bytes) -> Line:
    array = np.lib.format.read_array(io.BytesIO(data), allow_pickle=False)
    flat = np.ascontiguousarray(array).ravel()
    if flat.dtype.kind == "c":
        flat = np.concatenate([flat.real, flat.imag])
    is_too_large = flat.dtype.kind in "iu" and np.any(np.abs(flat.astype(float)) >= _LARGEST_EXACT)
    if flat.dtype.kind in "biuf" and not is_too_large:
        return Line((name, array.shape), flat.astype(float))
    values = hashlib.sha256(repr(flat.tolist()).encode()).hexdigest()
    return Line((name, array.shape, values), np.empty(0))


def _as_arrays(data: bytes) -> Content:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(member.file_size for member in archive.infolist()) > _MOST_UNPACKED_BYTES:
            raise ValueError("too large")
        names = sorted(archive.namelist())
        return Content("values", [_as_array(name, archive.read(name)) for name in names])


def _as_picture(data: bytes) -> Content:
    with Image.open(io.BytesIO(data), formats=_FORMATS) as stored:
        if getattr(stored, "n_frames", 1) > 1 or stored.mode.startswith(("I", "F")):
            raise ValueError("one frame of 8 bits would hide a difference")
    picture = open_picture(data)
    values = np.asarray(picture, dtype=np.float32).ravel() / 255
    return Content("picture", [Line(picture.size, values)])


def joined(arrays: Iterable[Numbers]) -> Numbers:
    return np.concatenate([np.empty(0, np.float32), *arrays])


_READERS: dict[str, Callable[[bytes], Content]] = {
    ".csv": lambda data: _as_table(data, ","),
    ".tsv": lambda data: _as_table(data, "\t"),
    ".json": _as_json,
    ".npy": lambda data: Content("values", [_as_array("", data)]),
    ".npz": _as_arrays,
    **dict.fromkeys(PICTURES, _as_picture),
}
