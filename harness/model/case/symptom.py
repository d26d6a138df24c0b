"""How a bug shows itself, and whether an attempt showed it."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterable

import msgspec
import regex

from harness.model.case.axis import Axis
from harness.model.results.run import Attempt, Raised
from harness.model.results.status import (
    ABORT_EXIT_CODE,
    FAST_FAIL,
    WINDOWS_STATUSES,
    describe_exit_code,
)
from harness.model.text.display import without_terminal_codes
from harness.model.text.literal import literal_pattern
from harness.model.text.sizes import MB, describe_size
from harness.record import Record

SEARCH_SECONDS = 2.0
_MOST_SPANS = 2000
_MAX_LEARNT_LENGTH = 200  # characters of a message

# Older names of OSError. The probe finds every other alias, in the process that raised.
_OS_ERROR_ALIASES = ("ioerror", "environmenterror", "windowserror", "socket.error", "os.error")
# The fields of format 1, which a case's digest holds even where they are unset.
_ALWAYS_HASHED = ("exception", "message", "output", "signal", "exit_code", "hang", "memory_over")

# {10000} or {1,10000}: compiling so many repeats takes too much time and memory.
_HUGE_REPEAT = r"\{[0-9]*,?[0-9]{5,}"

# The three parts of "cannot map /tmp/a/b.bin at 0x7f00, size 12" that differ from run to run.
# An error's own number, as in "[WinError 127]" or "Error #15", does not.
_VARYING_PART = r"""(?x)
      (?P<path> (?: [A-Za-z]: )? (?: [/\\] [^\s/\\'"(),]+ ){2,} )
    | (?P<address> \b 0x [0-9a-fA-F]+ )
    | (?P<number> (?<! [\w.\#] | Errno[ ] | Error[ ] ) [0-9]+ (?: \. [0-9]+ )* )
"""
_WILDCARDS = {
    "path": ".+",
    "address": "0x[0-9a-fA-F]+",
    "number": "[0-9.]+",
}


def check_pattern(pattern: str) -> str:
    """Returns a user's regular expression, or raises ValueError with the fix."""
    if regex.search(_HUGE_REPEAT, pattern):
        raise ValueError(
            f"the regular expression '{pattern}' repeats too many times. Use * or + instead."
        )
    try:
        regex.compile(pattern)
    except (regex.error, RecursionError) as error:
        fix = "Put a backslash before each bracket, dot or star that is meant literally."
        raise ValueError(f"bad regular expression '{pattern}': {error}. {fix}") from None
    return pattern


def search(pattern: str, text: str) -> bool:
    """Whether a pattern occurs in a text. `^` and `$` match at each line.

    Raises TimeoutError for a pattern that backtracks without end, which `re` cannot do.
    """
    found = regex.search(pattern, text, regex.MULTILINE, timeout=SEARCH_SECONDS, concurrent=True)
    return found is not None


def spans_of(pattern: str, text: str) -> list[tuple[int, int]]:
    """Where the first matches lie. It raises as `search` does."""
    matches = regex.finditer(
        pattern, text, regex.MULTILINE, timeout=SEARCH_SECONDS, concurrent=True
    )
    return [found.span() for found in itertools.islice(matches, _MOST_SPANS)]


def is_a(raised: Raised, name: str) -> bool:
    """Whether the exception's class, or a base class, has this name.

    Of a dotted name's module only the top package counts, since a class is often defined in a
    private module: `pickle.PicklingError` is `_pickle.PicklingError`.
    """
    if name.lower() in _OS_ERROR_ALIASES:
        name = "OSError"
    wanted_module, _, wanted_class = name.rpartition(".")
    for qualified_name in raised.classes or (raised.type,):
        module, _, class_name = qualified_name.rpartition(".")
        if class_name.lower() != wanted_class.lower():
            continue
        if not wanted_module or _top_package(module) == _top_package(wanted_module):
            return True
    return False


def _top_package(module: str) -> str:
    return module.partition(".")[0].lstrip("_")


class Slower(Record, frozen=True):
    """A slowdown, as a ratio to a reference cell."""

    than: tuple[tuple[str, str | None], ...]  # the axes that turn a cell into its reference
    by: float
    budget: float  # seconds, after which an unclear answer stays so

    @property
    def reference(self) -> str:
        return ", ".join(f"{Axis.parse(key).label} {value or 'unset'}" for key, value in self.than)

    def __str__(self) -> str:
        return f"{self.by:g} times slower than with {self.reference}"


class Symptom(Record, frozen=True):
    """One way in which a bug shows, or a fixed run looks. Every field that is set must hold."""

    exception: str | None = None  # the name of a class
    message: str | None = None  # a pattern, searched in the exception's or the warning's text
    output: str | None = None  # a pattern, searched in stdout and stderr
    signal: str | None = None
    exit_code: int | None = None
    hang: bool | None = None
    memory_over: int | None = None  # bytes
    prints: str | None = None  # literal text, searched in stdout
    warning: str | None = None  # the name of a class
    install: str | None = None  # a pattern, searched in the output of a failed install
    slower: Slower | None = None
    same_output: bool | None = None  # in no case file: `bisect --on-output` sets and judges it

    @property
    def stdout_pattern(self) -> str | None:
        if self.prints is None:
            return None
        return literal_pattern(self.prints)

    @property
    def is_raised(self) -> bool:
        """Whether it is an exception or a warning, which are seen from inside the process."""
        return bool(self.exception or self.message or self.warning)

    @property
    def is_text(self) -> bool:
        """Whether it is printed text and nothing else."""
        endings = (self.signal, self.exit_code, self.hang, self.memory_over)
        has_text = self.prints or self.output or self.same_output
        return bool(has_text) and not self.is_raised and not any(endings)

    @property
    def hashed(self) -> msgspec.Raw:
        """Its part of a case's digest. It is encoded here, since `digest` would sort the keys."""
        fields = msgspec.structs.asdict(self).items()
        kept = {key: value for key, value in fields if key in _ALWAYS_HASHED or value is not None}
        return msgspec.Raw(msgspec.json.encode(kept))

    def as_keys(self) -> dict[str, object]:
        """Its keys and values, as a case file has them."""
        fields = msgspec.structs.asdict(self)
        keys = {key: value for key, value in fields.items() if value is not None}
        if self.slower:
            ((key, value),) = self.slower.than
            axis = Axis.parse(key)
            than = {"packages" if axis.is_package else "env": {axis.name: value}}
            keys["slower"] = {"than": than, "by": self.slower.by}
        return keys

    def matches(self, attempt: Attempt, seen: Collection[str]) -> bool:
        """Whether an attempt showed it. `seen` holds the patterns that were found in its output."""
        if self.install is not None or self.slower is not None or self.same_output:
            return False  # no single run of a script shows these
        for pattern in (self.output, self.stdout_pattern):
            if pattern is not None and pattern not in seen:
                return False
        if self.hang is not None and self.hang != attempt.timed_out:
            return False
        if self.memory_over is not None and attempt.peak_memory_mb * MB <= self.memory_over:
            return False
        if not self._matches_ending(attempt):
            return False
        return not self.is_raised or self.raised_in(attempt) is not None

    def _matches_ending(self, attempt: Attempt) -> bool:
        if self.signal is not None:
            return self.signal == attempt.signal or self.signal in attempt.child_crashes
        if self.exit_code is not None:
            if self.exit_code == FAST_FAIL and attempt.exit_code == ABORT_EXIT_CODE:
                return attempt.signal == "SIGABRT"
            status = WINDOWS_STATUSES.get(self.exit_code)
            return self.exit_code == attempt.exit_code or status in attempt.child_crashes
        return True

    def raised_in(self, attempt: Attempt) -> Raised | None:
        """The attempt's first exception or warning that has this class and message."""
        if self.warning is not None:
            # A filter can turn a warning into an exception.
            return self._first_of((*attempt.warnings, *attempt.exceptions), self.warning)
        return self._first_of(attempt.exceptions, self.exception)

    def _first_of(self, candidates: Iterable[Raised], class_name: str | None) -> Raised | None:
        for raised in candidates:
            if class_name is not None and not is_a(raised, class_name):
                continue
            if self.message is None or _holds(self.message, raised.message):
                return raised
        return None

    def __str__(self) -> str:
        parts = []
        if self.exception:
            parts.append(self.exception)
        if self.warning:
            parts.append(f"the warning {self.warning}")
        if self.message:
            parts.append(f"message /{self.message}/")
        if self.output:
            parts.append(f"output /{self.output}/")
        if self.prints:
            parts.append(f'prints "{" ".join(self.prints.split())}"')
        if self.signal:
            parts.append(self.signal)
        if self.exit_code is not None:
            parts.append(describe_exit_code(self.exit_code))
        if self.hang:
            parts.append("a hang")
        if self.memory_over:
            parts.append(f"memory over {describe_size(self.memory_over)}")
        if self.install:
            parts.append(f"an install that fails with /{self.install}/")
        if self.same_output:
            parts.append("the output of the base cell")
        if self.slower:
            parts.append(str(self.slower))
        return ", ".join(parts)


SAME_OUTPUT = Symptom(same_output=True)


def _holds(pattern: str, message: str) -> bool:
    return search(pattern, message) or search(pattern, without_terminal_codes(message))


def generalise(message: str) -> str:
    """A pattern for a message's first line that survives other paths, addresses and numbers."""
    line = _first_line(message)[:_MAX_LEARNT_LENGTH]
    pattern = ""
    position = 0
    for found in regex.finditer(_VARYING_PART, line):
        assert found.lastgroup is not None
        pattern += _literal(line[position : found.start()])
        pattern += _WILDCARDS[found.lastgroup]
        position = found.end()
    return pattern + _literal(line[position:])


def _first_line(text: str) -> str:
    for line in text.splitlines():
        if line.strip():
            return line.strip()
    return ""


def _literal(text: str) -> str:
    return regex.escape(text, literal_spaces=True)


def learn(attempt: Attempt) -> Symptom:
    """The symptom that an unsuccessful attempt showed."""
    if attempt.timed_out:
        return Symptom(hang=True)
    if attempt.signal:
        return Symptom(signal=attempt.signal)
    if raised := attempt.disrupting_exception:
        return Symptom(exception=raised.type, message=generalise(raised.message) or None)
    return Symptom(exit_code=attempt.exit_code)
