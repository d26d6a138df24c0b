"""Finding literal text in a script's output, but never inside a longer word or number."""

from __future__ import annotations

import re

import regex

# Chinese and Japanese put no space between words, so their characters make no word longer.
_WORD_CHARACTER = r"[^\W\p{Han}\p{Hiragana}\p{Katakana}]"

# What makes a number longer from the front: the 4 of 0.4, .4, -4 and 1e-4.
_NO_NUMBER_BEFORE = r"(?<![^\w.)\]]\.|^\.|\d\.|(?<![\w-])-|\d\.?[eE][-+])"
# And from behind: the 4 of 4.5 and 4.e-3.
_NO_NUMBER_AFTER = r"(?!\.\d|\.[eE][-+]?\d)"


def literal_pattern(text: str) -> str:
    """A regular expression for the text, in which all runs of white space are equal."""
    text = text.strip()
    words = [regex.escape(word) for word in text.split()]
    return _start_guard(text) + r"\s+".join(words) + _end_guard(text)


def portable_pattern(text: str) -> str:
    """The nearest that Python's own `re` takes, for a file that runs without the harness."""
    text = text.strip()
    start = r"(?<![A-Za-z0-9_])" if re.match(r"\w", text, re.ASCII) else ""
    if text[0].isdigit():
        start += r"(?<!\d\.)(?<!-)"
    end = r"(?![A-Za-z0-9_]|\.\d)" if re.search(r"\w\Z", text, re.ASCII) else ""
    return start + r"\s+".join(map(re.escape, text.split())) + end


def _start_guard(text: str) -> str:
    if regex.match(r"\.?\d", text):
        return f"(?<!{_WORD_CHARACTER}){_NO_NUMBER_BEFORE}"
    if regex.match(r"-\.?\d", text):
        return r"(?<!\d|\d\.?[eE])"  # not the -4 of 2024-4 or 1e-4
    if regex.match(_WORD_CHARACTER, text):
        return f"(?<!{_WORD_CHARACTER})"
    return ""


def _end_guard(text: str) -> str:
    if regex.search(r"\d\Z", text):
        return f"(?!{_WORD_CHARACTER}){_NO_NUMBER_AFTER}"
    if regex.search(rf"(?:{_WORD_CHARACTER}|\d\.)\Z", text):
        return f"(?!{_WORD_CHARACTER})"
    return ""
