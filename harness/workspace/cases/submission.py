"""A script that somebody hands in: a maintainer, an agent or a language model. It is untrusted."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from packaging.utils import canonicalize_name
from pydantic import ValidationError

from harness.errors import BadInput
from harness.model.case.axis import SUBJECT, Axis, package_key
from harness.model.case.definition import DEFAULT_SCRIPT, Case
from harness.model.case.package_spec import THIS_REPOSITORY, parse_package_spec, split_range
from harness.model.case.symptom import Symptom
from harness.model.case.values import names_local_path
from harness.model.results.status import WINDOWS_STATUSES
from harness.record import Record, replace
from harness.workspace.arguments import parse_axes, split_words
from harness.workspace.cases.bare_script import (
    Pairs,
    Table,
    packages_among,
    script_case,
    script_text,
    symptom_entry,
    value_of,
)
from harness.workspace.cases.schema import SymptomShape
from harness.workspace.cases.script_header import Header, read_header

# These say where code or packages come from.
NOT_TO_BE_SET = re.compile(r"LD_|DYLD_|PIP_|UV_|CONDA|REPRO_|.*(?:PATH|HOME|PROXY|STARTUP)$")
_CRASHES = ("SIGSEGV", "SIGABRT", "SIGBUS", "SIGFPE", "SIGILL")
# The symptom of a script that comes with none: any exception that nothing handled, or a crash.
ANY_FAILURE = (
    Symptom(exception="BaseException"),
    *(Symptom(signal=name) for name in _CRASHES),
    *(Symptom(exit_code=status) for status in WINDOWS_STATUSES),
)
_PORTABLE_SETTINGS = ("python", "platform", "as_of")
_SETTINGS_OF_A_TRY = (*_PORTABLE_SETTINGS, "installer", "cuda")


class Submission(Record, frozen=True):
    """A script, with the environment and the symptom that its author names."""

    data: bytes
    path: Path  # for messages
    pairs: Pairs = ()  # its axes, as they were typed
    symptom: Table = {}  # one entry of a case file
    healthy: Sequence[Table] = ()

    @classmethod
    def of_words(
        cls,
        data: bytes,
        path: Path,
        axes: Sequence[str],
        symptom: Sequence[str],
        healthy: Sequence[str],
    ) -> Submission:
        """From a command line."""
        return cls(
            data,
            path,
            pairs_of(axes),
            symptom_entry(symptom, "--symptom") if symptom else {},
            [symptom_entry(healthy, "--healthy")] if healthy else [],
        )

    @property
    def text(self) -> str:
        return script_text(self.data, self.path)

    @property
    def header(self) -> Header:
        """Its PEP 723 header. Raises BadInput if that names a path or an address."""
        header = read_header(self.text, self.path)
        for requirement in (*header.requirements, *header.constraints):
            if requirement.url:
                problem = f"the header takes {requirement.name} from a path or an address"
                raise BadInput(f"{self.path}: {problem}. The script is untrusted: name a version.")
        return header

    def with_version(self, subject: str | None, reported: Mapping[str, str]) -> Submission:
        """With the subject's reported version, unless it names one itself."""
        named = {
            *packages_among(self.pairs),
            *(canonicalize_name(one.name) for one in self.header.requirements),
        }
        if (
            subject is None
            or subject not in reported
            or subject in named
            or SUBJECT in dict(self.pairs)
        ):
            return self
        return replace(self, pairs=[(package_key(subject), reported[subject]), *self.pairs])

    def portable_axes(self) -> dict[str, str]:
        """Its header's axes and its own. Raises BadInput for one that a stored case cannot hold."""
        header = self.header
        settings = [("python", header.python), ("as_of", header.as_of)]
        pairs = [(key, value) for key, value in settings if value]
        for one in header.requirements:
            if not one.marker or one.marker.evaluate():
                pairs.append((package_key(one.name), value_of(one)))
        axes = one_value_each(pairs) | one_value_each(self.pairs)
        for key, value in axes.items():
            axis = Axis.parse(key)
            if axis.is_conda or axis.extras:
                raise BadInput(
                    f"{key}: this takes plain names from PyPI. Edit the case for others."
                )
            check_strangers_axis(key, value, _PORTABLE_SETTINGS)
        return axes

    def as_case(self, subject: str | None, timeout: float) -> Case:
        """A case that is named after its script and symptom. Its axes are not laid over it."""
        keys: Table = {"trusted": False, "timeout": timeout}
        keys["symptom"] = self.symptom or [one.as_keys() for one in ANY_FAILURE]
        if self.healthy:
            keys["healthy"] = list(self.healthy)
        listed = [canonicalize_name(one.name) for one in self.header.requirements]
        if subject := subject or next(iter([*packages_among(self.pairs), *listed]), None):
            keys["subject"] = str(subject)
        case = script_case(self.data, self.path, DEFAULT_SCRIPT, self.pairs, keys)
        return replace(case, name=f"try-{case.bug_id[:8]}", keeps_stdout=True)


def pairs_of(words: Sequence[str]) -> Pairs:
    asked = split_words(words)
    if asked.cases or asked.matrix:
        wrong = asked.cases[0] if asked.cases else "matrix="
        raise BadInput(f"'{wrong}' is no axis. Write one like numpy=1.26.4 or python=3.11.")
    return asked.axes


def one_value_each(pairs: Pairs) -> dict[str, str]:
    """Axes as they were typed, by their keys."""
    axes = {}
    for key, (value, *others) in parse_axes(pairs, packages_among(pairs)).items():
        if others or value is None or (not Axis.parse(key).is_variable and split_range(value)):
            raise BadInput(f"{Axis.parse(key).label} takes one value here, such as a version.")
        axes[key] = value
    return axes


def check_strangers_axis(
    key: str, value: str, settings: Collection[str] = _SETTINGS_OF_A_TRY, inside: Path | None = None
) -> None:
    """Raises BadInput for an axis that names an address, an index, or a path not `inside`."""
    axis = Axis.parse(key)
    if axis.is_variable:
        if NOT_TO_BE_SET.match(axis.name):
            raise BadInput(
                f"{key} cannot be set, since it says where code comes from. Leave it out."
            )
    elif axis.takes_package_values:
        spec = parse_package_spec(value)
        is_local = spec.kind == "path" or spec.text == THIS_REPOSITORY
        is_inside = inside and Path(spec.text).expanduser().resolve().is_relative_to(inside)
        if spec.kind in ("path", "git") and not (is_local and is_inside):
            fix = "a version, or a path inside the workspace" if inside else "a version"
            raise BadInput(f"{axis.label} cannot come from that path or address. Name {fix}.")
    elif not axis.is_conda and (key not in settings or names_local_path(key, value)):
        allowed = ", ".join([*settings, "a package's name", "env.NAME"])
        raise BadInput(f"{key} cannot take that value here. Give versions for: {allowed}.")


def as_symptom(entry: object) -> Symptom:
    """Raises BadInput unless it is an entry of a case file that a single run can show."""
    try:
        shape = SymptomShape.model_validate(entry)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise BadInput(f"a symptom is malformed: {place}: {first['msg']}") from None
    if shape.slower:
        raise BadInput("`slower` needs a case of its own")
    return Symptom(**shape.model_dump(exclude_none=True))
