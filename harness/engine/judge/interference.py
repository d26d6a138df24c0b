"""Telling when the harness or the machine, and not the bug, made a script go wrong."""

from __future__ import annotations

import os
import re

from harness.envs.environment import Environment
from harness.model.case.axis import packages_of
from harness.model.case.definition import Case, Cell
from harness.model.case.hosts import Host, describe_blocked
from harness.model.case.symptom import is_a, search
from harness.model.results.run import Attempt, Raised
from harness.model.text.display import one_line
from harness.model.text.sizes import MB
from harness.record import Record, replace
from harness.runners.observe.observation import Observation

_LOG_SEARCHED = 2000  # bytes, from its end
_OPENING_CHARACTERS = 8  # of a complaint, by which a symptom names it: "No space"
_FULL_BYTES = MB // 8  # with less, even the probe's records may be lost
_NEARLY_FULL_BYTES = 64 * MB
_DISK_FULL = re.compile(r"No space left on device|Disk quota exceeded|disk is full|WinError 112\b")
_READ_ONLY = re.compile(r"Read-only file system|(?:Errno 13|WinError 5)\].* 'Z:\\\\(?!repro|tmp)")
NO_NETWORK = re.compile(
    r"Temporary failure in name resolution|Name or service not known|Network is unreachable"
    r"|Could not resolve host|getaddrinfo failed|WinError 10051\b|Blocked by repro-harness"
)
# The base classes of what urllib and requests, httpx, urllib3 and aiohttp raise.
_OF_REQUESTS = ("OSError", "TransportError", "HTTPError", "ClientError")
# No such file or directory: '/etc/machine-id'
_ABSENT_FILE = re.compile(r"No such file or directory: b?'(?P<path>/[^'\0]{1,4000})'")
# The attempt has folders of its own by these names.
_PRIVATE_FOLDERS = ("/repro/", "/proc/")


class Interference(Record, frozen=True):
    """Something that the harness or the machine did to an attempt."""

    reason: str
    is_transient: bool = False  # it may be gone next time, with no change to the case
    needs_network: bool = False


def disk_is_full(seen: Observation) -> bool:
    return seen.free_disk_bytes is not None and seen.free_disk_bytes < _FULL_BYTES


def interference(cell: Cell, seen: Observation, *, sandboxed: bool) -> Interference | None:
    """What, other than the bug, kept an attempt from passing, if anything did."""
    failure = _failure_text(cell.case, seen)
    if disk_is_full(seen) or _ran_out_of_disk(cell.case, seen, failure):
        return Interference("the disk was full: No space left on device", is_transient=True)
    if _was_stopped_by_a_block(cell.case, seen.attempt, failure):
        return Interference(describe_blocked(seen.attempt.blocked_hosts), needs_network=True)
    if not sandboxed:
        return None
    found = _READ_ONLY.search(failure)
    if found and not _is_the_symptom(cell.case, found[0]):  # a package may need to be writable
        return _by_sandbox("let the script write outside its own folders", found)
    if not cell.case.network and (found := NO_NETWORK.search(failure)):
        return replace(_by_sandbox("let the script use the network", found), needs_network=True)
    found = _ABSENT_FILE.search(failure)
    if found and "image" not in cell.axes and _is_hidden(found["path"]):
        return _by_sandbox("show the script a file of this machine", found)
    return None


def _was_stopped_by_a_block(case: Case, attempt: Attempt, failure: str) -> bool:
    """A library may only have looked for an update, and gone on to show the bug."""
    if not attempt.blocked_hosts:
        return False
    if attempt.outcome == "error" or NO_NETWORK.search(failure):
        return True
    # A refused connection to the script's own machine may be the very bug.
    is_local = all(Host.parse(host).is_loopback for host in attempt.blocked_hosts)
    is_its_symptom = is_local and any(one.message or one.output for one in case.shown_in(attempt))
    return not is_its_symptom and any(map(may_be_a_failed_request, attempt.exceptions))


def may_be_a_failed_request(raised: Raised) -> bool:
    return any(is_a(raised, name) for name in _OF_REQUESTS) or bool(
        NO_NETWORK.search(raised.message)
    )


def _failure_text(case: Case, seen: Observation) -> str:
    """What tells of the failure that counts. Earlier complaints may have done no harm."""
    attempt = seen.attempt
    shown = [one for one in case.symptoms if one.matches(attempt, seen.patterns_seen)]
    decisive = attempt.disrupting_exception
    if shown and shown[0].is_raised:
        decisive = shown[0].raised_in(attempt)
    elif shown and (shown[0].prints or shown[0].memory_over):
        return ""
    elif shown and shown[0].output:
        return _lines_with(shown[0].output, seen.log)

    for unhandled in seen.unhandled:
        if decisive in unhandled.chain:
            return "\n".join(raised.message for raised in unhandled.chain)
    if attempt.exit_code == 0 or attempt.timed_out:
        return ""
    return seen.log[-_LOG_SEARCHED:].decode("utf-8", "replace")


def _lines_with(pattern: str, log: bytes) -> str:
    """The lines that match a pattern, if all of them tell of some interference."""
    lines = log.decode("utf-8", "replace").splitlines()
    signs = (_DISK_FULL, _READ_ONLY, NO_NETWORK, _ABSENT_FILE)
    suspect = [line for line in lines if any(sign.search(line) for sign in signs)]
    if not suspect or search(pattern, "\n".join(set(lines) - set(suspect))):
        return ""
    return "\n".join(line for line in suspect if search(pattern, line))


def _ran_out_of_disk(case: Case, seen: Observation, failure: str) -> bool:
    """A case may be about this very error, and raise it by writing to /dev/full."""
    found = _DISK_FULL.search(failure)
    if not found:
        return False
    has_room = (seen.free_disk_bytes or 0) > _NEARLY_FULL_BYTES
    return not (has_room and _is_the_symptom(case, found[0]))


def _is_the_symptom(case: Case, complaint: str) -> bool:
    """Whether a symptom asks for this complaint in so many words."""
    opening = complaint[:_OPENING_CHARACTERS]
    patterns = [one.message or one.output or "" for one in case.symptoms]
    return any(opening in pattern.replace("\\", "") for pattern in patterns)


def _is_hidden(path: str) -> bool:
    return not path.startswith(_PRIVATE_FOLDERS) and os.path.exists(path)


def _by_sandbox(what: str, found: re.Match[str]) -> Interference:
    line_start = found.string.rfind("\n", 0, found.start()) + 1
    line = found.string[max(line_start, found.start() - 40) :].partition("\n")[0]
    return Interference(f"the sandbox does not {what}: {one_line(line, 120)}")


def hidden_package(
    cell: Cell, seen: Observation, env: Environment, commit: str | None
) -> str | None:
    """Why a result is not about the cell's packages: its checkout was imported in one's place."""
    if "checkout" not in cell.axes:
        return None
    asked_for = packages_of(cell.axes)
    for file in env.lock.files:
        is_imported_instead = seen.own_modules & env.modules_of(file.name).keys()
        if file.name in asked_for and is_imported_instead and file.label != commit:
            problem = f"the checkout's own {file.name} was imported, and not the installed one"
            return f"{problem}. Leave the package out, or run from a folder that does not hold it"
    return None
