"""The pictures of a run's outputs, as the site shows them."""

from __future__ import annotations

import base64
import io
from collections.abc import Iterator
from contextlib import suppress

from PIL import Image, ImageChops

from harness.model.outputs.compare import Kept
from harness.model.outputs.content import PICTURES, open_picture
from harness.model.results.run import Output

_MOST_ROWS = 12
_LARGEST = (1200, 1200)
_MARK = (220, 0, 90, 255)
_FADING = 0.8

# Each picture's caption, and its address.
Row = list[tuple[str, str]]


def picture_rows(first: Output, output: Output, number: int, kept: Kept) -> Iterator[Row]:
    """The first group's pictures; or those of another that differ, each beside the first's."""
    differing = {difference.name for difference in output.differences}
    names = [file.name for file in output.files if output is first or file.name in differing]
    for name in [one for one in names if one.lower().endswith(PICTURES)][:_MOST_ROWS]:
        old, new = _picture(first, name, kept), _picture(output, name, kept)
        pictures = {f"{name} of output 1": old, f"{name} of output {number}": new}
        if old and new and output is not first and old.size == new.size:
            pictures["The pixels that differ"] = _difference(old, new)
        yield [(caption, _address(picture)) for caption, picture in pictures.items() if picture]


def _picture(output: Output, name: str, kept: Kept) -> Image.Image | None:
    for file in output.files:
        if file.name == name and (data := kept(file.sha256)):
            with suppress(Exception):  # Pillow has no common error for a damaged file
                return open_picture(data)
    return None


def _difference(old: Image.Image, new: Image.Image) -> Image.Image:
    """The old picture, faded, with a mark on each pixel that has changed."""
    changed = Image.new("L", old.size)
    for channel in ImageChops.difference(old, new).split():
        changed = ImageChops.lighter(changed, channel.point(lambda level: 255 * bool(level)))
    faded = Image.blend(old, Image.new("RGBA", old.size, "white"), _FADING)
    return Image.composite(Image.new("RGBA", old.size, _MARK), faded, changed)


def _address(picture: Image.Image) -> str:
    """It is encoded anew, so that a page holds nothing of a stranger's file but its pixels."""
    picture, data = picture.copy(), io.BytesIO()
    picture.thumbnail(_LARGEST)
    picture.save(data, "PNG")
    return f"data:image/png;base64,{base64.b64encode(data.getvalue()).decode()}"
