"""The one place that reads uv's prose. It is why uv is held to one minor version."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from packaging.utils import canonicalize_name

from harness.envs.conflict import Conflict, Demand
from harness.errors import Unbuildable, WrongHash
from harness.model.results.lock import LockedFile
from harness.model.text.display import one_line
from harness.system.tools import Output

# Makes uv say what it passes over in silence: see `refusal` and `passed_over`.
SOLVER_LOG = {"RUST_LOG": "uv_resolver::resolver=debug,uv_client::registry_client=debug"}

_NAME = r"[a-z0-9][a-z0-9-]*"
_LOG_LINE = re.compile(r"^(?:DEBUG|WARN) .*\n", re.MULTILINE)
_HINT = re.compile(r"\n\s*hint:")
_SIGNS_OF_A_PASSING_FAULT = (
    r"Request failed",
    r"error sending request",
    r"error decoding response",
    r"Failed to (?:fetch|download|extract|write|read|create|copy|persist|acquire)",
    r"Failed to parse environment",
    r"HTTP status",
    r"\b40[13] (?:Unauthorized|Forbidden)",
    r"timed out",
    r"network (?:was|is) disabled",
    r"[Nn]etwork connectivity",
    r"end of central directory",  # a page served in place of a wheel
    r"os error (?:5|13|24|28|30|122)\b",  # EIO, EACCES, EMFILE, ENOSPC, EROFS, EDQUOT
)
_PASSING_FAULT = re.compile("|".join(_SIGNS_OF_A_PASSING_FAULT))

# Failed to build `docopt==0.6.2`
_FAILED_BUILD = re.compile(r"Failed to build `(?P<name>[\w.-]+)==(?P<version>[^`]+)`")
# Because dep was not found in the package registry
# Because there are no versions of dep
_NOT_FOUND = re.compile(r"(?P<name>[\w.-]+) was not found in the (?:package registry|provided)")
_NO_VERSIONS = re.compile(rf"no versions of (?P<name>{_NAME})")
# Because there is no version of dep==1.0
_NO_SUCH_PIN = re.compile(rf"no version of (?P<name>{_NAME})(?:\[[^]]*\])?==")

# warning: `dep-1.0-py3-none-any.whl` is missing an upload date
_NO_UPLOAD_DATE = re.compile(r"`(?P<name>[\w.]+)-\d[^`]*` is missing an upload date")
# DEBUG No compatible version found for: dep
_PASSED_OVER = re.compile(rf"No compatible version found for: (?P<name>{_NAME})")
# DEBUG Indexes search failed because of status code failure: 403 Forbidden
_REFUSAL = re.compile(r"status code failure: (?P<status>.+)")

# dep[fast]{sys_platform == 'linux'}>=2
_MARKER = r"(?:\{[^}]*\})"
_REQUIREMENT = re.compile(
    rf"""
    (?P<name> {_NAME} )
    (?: \[ (?P<extras> [\w,.-]+ ) \] )?
    {_MARKER}?
    (?P<specifier> [=<>!~] \S* )?
    """,
    re.VERBOSE,
)
_TERM = rf"(?:{_MARKER}|[^\s{{])+"  # a requirement, of which only the marker holds spaces
# vision==0.9.1 depends on torch==1.8.1 and pillow>=4
_DEPENDS = re.compile(
    rf"""
    (?<!\S) (?P<by> {_TERM} ) [ ]depends?[ ]on[ ]
    (?P<first> {_TERM} )
    (?: [ ]and[ ] (?P<second> {_TERM} ) (?= \s | $ ) (?! [ ]depends?[ ] ) )?  # not the next subject
    """,
    re.VERBOSE,
)


class NeedsBuild(Unbuildable):
    """uv cannot tell what a source archive requires, since it is not allowed to build one."""

    def __init__(self, reason: str, *, detail: str, name: str, version: str) -> None:
        super().__init__(reason, detail=detail)
        self.name = name
        self.version = version


def failure(output: Output) -> Unbuildable:
    """uv's complaint, as an error of the right type with a reason on one line."""
    detail = _LOG_LINE.sub("", output.errors)
    complaint = detail[max(0, detail.find("error:")) :]
    deepest_cause = complaint.rpartition("cause:")[2]
    cause = _HINT.split(deepest_cause)[0].removeprefix("error:")

    if "hash mismatch" in detail.lower():
        return WrongHash(_with_headline(complaint, cause), detail=detail)
    was_killed = output.code is None or output.code < 0
    if was_killed or _PASSING_FAULT.search(detail):
        return Unbuildable(_with_headline(complaint, cause), transient=True, detail=detail)
    reason = one_line(cause, 400)
    if "No solution found" in complaint:
        return _conflict(reason, detail)
    if build := _FAILED_BUILD.search(detail):
        return NeedsBuild(reason, detail=detail, name=build["name"], version=build["version"])
    return Unbuildable(reason, detail=detail)


def _with_headline(complaint: str, cause: str) -> str:
    """The deepest cause of a fault does not say which file it hit."""
    headline = complaint.partition("\n")[0].removeprefix("error:")
    if headline and "cause:" in complaint:
        return one_line(f"{headline}: {cause}", 300)
    return one_line(cause, 300)


def _conflict(reason: str, detail: str) -> Conflict:
    explanation = detail.partition("No solution found")[2].partition("hint:")[0]
    missing = _NOT_FOUND.findall(detail) + _NO_VERSIONS.findall(detail)
    return Conflict(
        reason,
        detail=detail,
        # Every word: the sentences take many forms, and callers ask only about names they know.
        involved=re.findall(_NAME, explanation),
        demands=_demands(detail),
        missing=map(canonicalize_name, missing),
        missing_pins=map(canonicalize_name, _NO_SUCH_PIN.findall(detail)),
        undated=map(canonicalize_name, _NO_UPLOAD_DATE.findall(detail)),
    )


def _demands(detail: str) -> Iterator[Demand]:
    for sentence in _DEPENDS.finditer(detail):
        subject = _REQUIREMENT.match(sentence["by"])
        for term in (sentence["first"], sentence["second"] or ""):
            needed = _REQUIREMENT.match(term)
            if subject and needed:
                yield Demand(
                    by=subject["name"],
                    on=needed["name"],
                    specifier=(needed["specifier"] or "").rstrip(",."),
                    extras=needed["extras"] or "",
                )


def refusal(output: Output) -> Unbuildable | None:
    """The fault in a solve that succeeded although an index refused to answer.

    uv takes an index's refusal for an absence, and goes back to a release that needs less.
    """
    if refused := _REFUSAL.search(output.errors):
        reason = f"the index answers {refused['status']}. Check its address and credentials."
        return Unbuildable(reason, transient=True)
    return None


def passed_over(output: Output) -> list[str]:
    """The packages of which uv found no fitting release on its way, so that it had to go back."""
    return sorted(set(_PASSED_OVER.findall(output.errors)))


def with_wrong_hash(error: WrongHash, files: Iterable[LockedFile]) -> list[str]:
    """Which of these packages the error is about."""
    said = f"{error} {error.detail}"
    return [file.name for file in files if file.filename in said or f"`{file.name}" in said]
