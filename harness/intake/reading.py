"""All that a report says, read with no network."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property

from harness.intake.choosing import choose
from harness.intake.frames import Frame, read_frames
from harness.intake.names import names
from harness.intake.readers import read_facts
from harness.intake.report import Fact, Report, Weight
from harness.intake.scripts import Script, choose_script, modules_in
from harness.intake.snippets import read_snippets
from harness.intake.symptoms import Sighting, read_symptom

_HEADINGS = re.compile(
    r"(?i)describe the bug|^(bug )?description|^summary|^what happened|please provide"
    r"|^open \w+ opened|^traceback|^file \"|^import |^from \S+ import"
)
_HELPERS = ("numpy", "pandas", "matplotlib", "pillow", "tqdm")


@dataclass(frozen=True)
class Reading:
    report: Report
    facts: list[Fact]
    chosen: dict[str, Fact]
    frames: list[Frame]
    sighting: Sighting | None
    script: Script | None

    def value(self, what: str) -> str | None:
        return self.chosen[what].value if what in self.chosen else None

    @cached_property
    def packages(self) -> dict[str, str]:
        return {fact.package: fact.value for fact in self.chosen.values() if fact.package}

    @cached_property
    def title(self) -> str:
        lines = (
            line.strip("#*_ \t")
            for number, line in enumerate(self.report.lines[:40], 1)
            if number not in self.report.fenced
        )
        first = next(
            (
                line
                for line in lines
                if len(line) > 5 and not _HEADINGS.search(line) and line[0] not in "`-<$>"
            ),
            None,
        )
        title = " ".join((self.report.title or first or "")[:400].split())
        sentence = re.split(r"(?<=.{20}[.。!?])\s", title)[0][:140]
        return "".join(filter(str.isprintable, sentence)).strip() or "An imported report"

    @cached_property
    def frames_of(self) -> dict[str, list[Frame]]:
        """The traceback's frames by package, outermost first, without those of debuggers and
        notebooks.
        """
        found: dict[str, list[Frame]] = {}
        for frame in self.frames:
            if frame.module and re.fullmatch(r"_*[A-Za-z][\w.]*", frame.module, re.ASCII):
                name = names().provider(frame.module, self.packages)
                if name not in names().tools:
                    found.setdefault(name, []).append(frame)
        return found

    @cached_property
    def imported(self) -> dict[str, str]:
        """The script's modules, and the packages that would give them."""
        return {
            module: names().provider(module, self.packages)
            for module in modules_in(self.script.text if self.script else "")
        }

    @cached_property
    def needed(self) -> list[str]:
        """The packages to install, the subject first."""
        imported = [
            name
            for name in self.imported.values()
            if name in self.packages or name not in names().own
        ]
        spoken = [
            fact.package
            for fact in self.chosen.values()
            if fact.package and fact.weight <= Weight.PROSE
        ]
        found = list(
            dict.fromkeys(
                [
                    *self.frames_of,
                    *imported,
                    *([] if self.script and not self.script.flaw else spoken),
                ]
            )
        )
        if not found:
            found = [
                name
                for name in self.packages
                if name in names().spoken and name not in names().tools
            ][:5]
        return sorted(found, key=lambda name: name not in self.frames_of and name in _HELPERS)

    @property
    def is_usable(self) -> bool:
        return bool(self.script or self.packages or (self.sighting and self.sighting.doubt != 2))


def read(report: Report) -> Reading:
    frames = read_frames(report)
    sighting, lines = read_symptom(report)
    script = choose_script(read_snippets(report), lines, report.others_from)
    modules = [
        *modules_in(script.text if script else ""),
        *(frame.module or "" for frame in frames),
    ]
    report.modules = {module.partition(".")[0] for module in modules if module}
    facts = read_facts(report)
    return Reading(report, facts, choose(report, facts), frames, sighting, script)
