"""Text files as people save them."""

from __future__ import annotations

import codecs
import io
import tokenize

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def _encodings(data: bytes) -> list[str]:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return [encoding]
    head = data[:400]
    if head.count(0) > len(head) // 4:
        return ["utf-16-le" if head[1::2].count(0) > head[::2].count(0) else "utf-16-be"]
    # GB2312 goes before GBK's wider range, which would also swallow a Western accent and the letter after it.
    return ["utf-8-sig", "gb2312", *(["gb18030"] if _is_chinese(data) else []), "cp1252"]


def _is_chinese(data: bytes) -> bool:
    wide = [char for char in data.decode("gb18030", "replace") if not char.isascii()]
    return sum(bool(char.encode("gb2312", "ignore")) for char in wide) > len(wide) * 0.7


def decode(data: bytes) -> str:
    """UTF-8, UTF-16, UTF-32, GBK or Windows-1252, with any line ends. Raises ValueError for a binary file."""
    for encoding in _encodings(data):
        try:
            text = data.decode(encoding)
        except UnicodeDecodeError:
            continue
        if "\0" not in text:
            return text.replace("\r\n", "\n").replace("\r", "\n").lstrip("\ufeff").rstrip("\x1a")
    raise ValueError("this is not a text file. Save it as UTF-8.")


def runnable(source: bytes) -> bytes:
    """A script in an encoding that Python reads. One that Python reads already is left as it is."""
    try:
        encoding, _ = tokenize.detect_encoding(io.BytesIO(source).readline)
        if "\0" not in source.decode(encoding):
            return source
    except (SyntaxError, UnicodeDecodeError):
        pass
    try:
        text = decode(source)
    except ValueError:
        return source
    lines = text.split("\n")
    head = ["#" if tokenize.cookie_re.match(line) else line for line in lines[:2]]
    return "\n".join(head + lines[2:]).encode()
