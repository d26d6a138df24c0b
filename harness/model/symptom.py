"""How a bug shows itself, and whether an attempt showed it."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

import regex

from harness.model.result import Attempt, Raised
from harness.model.sizes import MB, describe_size
from harness.model.status import describe_exit_code

SEARCH_SECONDS = 2.0


def check_pattern(pattern: str) -> str:
    if regex.search(r"\{[0-9]*,?[0-9]{5,}", pattern):
        raise ValueError(
            f"the regular expression '{pattern}' repeats too many times. Use * or + instead."
        )
    try:
        regex.compile(pattern)
    except (regex.error, RecursionError) as error:
        cure = "Put a backslash before each bracket, dot or star that is meant literally."
        raise ValueError(f"bad regular expression '{pattern}': {error}. {cure}") from None
    return pattern


def search(pattern: str, text: str) -> bool:
    """`^` and `$` match at each line. Raises TimeoutError for a pattern that backtracks without end."""
    return bool(
        regex.search(pattern, text, regex.MULTILINE, timeout=SEARCH_SECONDS, concurrent=True)
    )


def is_a(raised: Raised, name: str) -> bool:
    """Whether the exception's class, or a base class, has this name. A dotted name may skip private submodules."""
    module, _, last = name.rpartition(".")
    for known in raised.classes or (raised.type,):
        known_module, _, known_last = known.rpartition(".")
        if known_last.lower() == last.lower() and (
            not module or _package(known_module) == _package(module)
        ):
            return True
    return False


def _package(module: str) -> str:
    return module.partition(".")[0].lstrip("_")


@dataclass(frozen=True)
class Symptom:
    """Every field that is set must hold."""

    exception: str | None = None
    message: str | None = None
    output: str | None = None
    signal: str | None = None
    exit_code: int | None = None
    hang: bool | None = None
    memory_over: int | None = None

    def matches(self, attempt: Attempt, seen: Collection[str]) -> bool:
        """`seen` holds the `output` patterns that were found in what the attempt printed."""
        return (
            (self.output is None or self.output in seen)
            and (self.signal is None or self.signal == attempt.signal)
            and (self.exit_code is None or self.exit_code == attempt.exit_code)
            and (self.hang is None or self.hang == attempt.timed_out)
            and (self.memory_over is None or attempt.peak_memory_mb * MB > self.memory_over)
            and (
                (self.exception is None and self.message is None)
                or self.raised_in(attempt) is not None
            )
        )

    def raised_in(self, attempt: Attempt) -> Raised | None:
        for raised in (attempt.exception, *attempt.chain) if attempt.exception else ():
            if (self.exception is None or is_a(raised, self.exception)) and (
                self.message is None or search(self.message, raised.message)
            ):
                return raised
        return None

    def __str__(self) -> str:
        parts = [
            self.exception,
            self.message and f"message /{self.message}/",
            self.output and f"output /{self.output}/",
            self.signal,
            self.exit_code is not None and describe_exit_code(self.exit_code),
            self.hang and "a hang",
            self.memory_over and f"memory over {describe_size(self.memory_over)}",
        ]
        return ", ".join(part for part in parts if part)


def generalise(message: str) -> str:
    """A pattern for the first line of a message that survives other paths, addresses and numbers."""
    line = next((line.strip() for line in message.splitlines() if line.strip()), "")[:200]
    variable = r"((?:[A-Za-z]:)?(?:[/\\][^\s/\\'\"(),]+){2,})|(\b0x[0-9a-fA-F]+)|((?<![\w.])[0-9]+(?:\.[0-9]+)*)"
    pattern, done = "", 0
    for found in regex.finditer(variable, line):
        wildcard = ".+" if found[1] else "0x[0-9a-fA-F]+" if found[2] else "[0-9.]+"
        pattern += regex.escape(line[done : found.start()], literal_spaces=True) + wildcard
        done = found.end()
    return pattern + regex.escape(line[done:], literal_spaces=True)


def learn(attempt: Attempt) -> Symptom:
    """The symptom that an unsuccessful attempt showed."""
    if attempt.timed_out:
        return Symptom(hang=True)
    if attempt.signal:
        return Symptom(signal=attempt.signal)
    if attempt.exception:
        return Symptom(
            exception=attempt.exception.type, message=generalise(attempt.exception.message) or None
        )
    return Symptom(exit_code=attempt.exit_code)
