"""One guess at what to run, and at how the bug shows there."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Literal

from harness.intake.extract.code import files_read
from harness.model.case.definition import DEFAULT_SCRIPT
from harness.model.case.symptom import Symptom
from harness.model.text.source import unbound
from harness.record import Record, replace

_FUTURE_IMPORT = re.compile(r"^from __future__ import [\w, ]+\n", re.MULTILINE)


class Script(Record, frozen=True):
    """The report's code, and what had to be put before it."""

    body: str
    setup: str = ""
    added: tuple[str, ...] = ()  # statements that define what the body assumes

    @property
    def text(self) -> str:
        if not (self.setup or self.added):
            return self.body
        futures = "".join(_FUTURE_IMPORT.findall(self.body))
        added = "".join(f"{statement}\n" for statement in self.added)
        parts = (futures, self.setup, added, _FUTURE_IMPORT.sub("", self.body))
        return "\n".join(filter(None, parts))


class Experiment(Record, frozen=True):
    """A script or a command, with the symptom to look for and the packages that it needs."""

    script: Script | None = None
    symptom: Symptom | None = None
    healthy: tuple[Symptom, ...] = ()
    quote: str = ""  # the report's words for the symptom
    is_quoted: bool = True  # whether the report shows the symptom, and not only implies it
    is_a_guess: bool = False  # the report shows this result, but does not call it wrong
    differs_elsewhere: bool = False  # another release was seen to do otherwise
    script_line: int = 0  # both in the report
    symptom_line: int = 0
    command: tuple[str, ...] = ()
    files: Mapping[str, str] = {}  # beside the script
    env: Mapping[str, str] = {}
    packages: tuple[str, ...] = ()  # the subject first
    versions: Mapping[str, str] = {}  # of an install that fails
    author: Literal["reporter", "writer", "user"] = "reporter"  # of the script
    axes: Mapping[str, str] = {}  # that a writer or the user chose, beside `env`
    repairs: tuple[str, ...] = ()  # each way in which it departs from the report's text
    flaw: str | None = None  # why it cannot show the bug as it is

    @property
    def code(self) -> str:
        return self.script.text if self.script else ""

    @property
    def identity(self) -> object:
        return (
            self.code,
            self.symptom,
            self.command,
            tuple(self.env.items()),
            tuple(self.axes.items()),
        )

    @property
    def is_runnable(self) -> bool:
        return bool(self.symptom) and not self.flaw

    @property
    def is_program(self) -> bool:
        """Whether it is a report's plain script, whose symptom is still to be found."""
        is_plain = self.command[:2] in ((), ("python", DEFAULT_SCRIPT))
        return bool(self.script) and is_plain and not self.symptom and self.author == "reporter"

    @property
    def is_read(self) -> bool:
        """Whether both its script and its symptom were read from the report's text."""
        return self.author == "reporter" and not self.is_program

    @property
    def can_be_observed(self) -> bool:
        """Whether its symptom is one that a single statement shows."""
        symptom = self.symptom or Symptom()
        return replace(self, symptom=None).is_program and bool(symptom.is_raised or symptom.prints)

    @property
    def is_worth_trying(self) -> bool:
        """Whether it might run, perhaps after a repair.

        An undefined name may be found in a package, and a file may not be read after all.
        """
        if self.author != "reporter" or (self.is_program and unbound(self.code) is not None):
            return True
        may_be_mended = unbound(self.code) or files_read(self.code)
        return self.is_runnable or bool(self.symptom and may_be_mended)

    def repaired(self, *repairs: str) -> Experiment:
        return replace(self, repairs=tuple(dict.fromkeys((*self.repairs, *repairs))))

    def with_statement(self, statement: str) -> Experiment:
        assert self.script
        script = replace(self.script, added=(*self.script.added, statement))
        return replace(self, script=script).repaired(f"added `{statement}`")

    def with_package(self, name: str) -> Experiment:
        return replace(self, packages=(*self.packages, name)).repaired(f"installed {name}")
