"""All that a report says, read with no network."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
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

_DEFAULT_TITLE = "An imported report"
_LINES_SEARCHED_FOR_TITLE = 40
_SHORTEST_TITLE = 6
_LONGEST_TITLE = 140
_TITLE_CHARACTERS_READ = 400
_MARKUP_STARTS = ("`", "-", "<", "$", ">")  # code, a list, HTML, a shell prompt, a quotation

# Describe the bug
_NOT_A_TITLE = re.compile(
    r"""
    # an issue template's headings and instructions
      describe\ the\ bug
    | ^ (?: bug\ )? description
    | ^ summary
    | ^ what\ happened
    | please\ provide
    # a copy of GitHub's page: "Open someone opened this issue"
    | ^ open\ \w+\ opened
    # a traceback, or code
    | ^ traceback
    | ^ file\ "
    | ^ import [ ]
    | ^ from\ \S+\ import
    """,
    re.IGNORECASE | re.VERBOSE,
)
# The blank after a sentence. A stop in the first 20 characters is more likely an abbreviation's.
_SENTENCE_BREAK = re.compile(r"(?<=.{20}[.。!?])\s")
# _pytest.main
_MODULE_NAME = re.compile(r"_*[A-Za-z][\w.]*", re.ASCII)

# Scripts about any package import these, so an import alone does not make one the subject.
_HELPERS = ("numpy", "pandas", "matplotlib", "pillow", "tqdm")
_MOST_GUESSED_PACKAGES = 5
_DOUBT_OF_A_HANG = 2  # see `Sighting.doubt`


@dataclass(frozen=True)
class Reading:
    """What was found in one report, and what follows from it."""

    report: Report
    facts: list[Fact]  # all of them, even those that contradict each other
    chosen: dict[str, Fact]  # the best one for each `Fact.what`
    frames: list[Frame]  # of the report's tracebacks
    sighting: Sighting | None  # the symptom, and where the report shows it
    script: Script | None

    def value(self, what: str) -> str | None:
        """The chosen value of `python`, `cuda` or the like."""
        if what not in self.chosen:
            return None
        return self.chosen[what].value

    @cached_property
    def packages(self) -> dict[str, str]:
        """The reported version of each package."""
        versions = {}
        for fact in self.chosen.values():
            if fact.package:
                versions[fact.package] = fact.value
        return versions

    @cached_property
    def title(self) -> str:
        """The first sentence of the issue's title, or else of the report's prose."""
        text = self.report.title or _first_prose_line(self.report)
        words = text[:_TITLE_CHARACTERS_READ].split()
        sentences = _SENTENCE_BREAK.split(" ".join(words))
        shortened = sentences[0][:_LONGEST_TITLE]
        printable = "".join(filter(str.isprintable, shortened))
        return printable.strip() or _DEFAULT_TITLE

    @cached_property
    def frames_of(self) -> dict[str, list[Frame]]:
        """The traceback's frames by package, outermost first.

        Those of debuggers and notebooks are left out.
        """
        by_package: dict[str, list[Frame]] = {}
        for frame in self.frames:
            if not frame.module or not _MODULE_NAME.fullmatch(frame.module):
                continue
            package = names().provider(frame.module, self.packages)
            if package not in names().tools:
                by_package.setdefault(package, []).append(frame)
        return by_package

    @cached_property
    def imported(self) -> dict[str, str]:
        """The script's modules, and the packages that would give them."""
        providers = {}
        for module in _modules_of(self.script):
            providers[module] = names().provider(module, self.packages)
        return providers

    @cached_property
    def needed(self) -> list[str]:
        """The packages to install, the subject first."""
        candidates = [*self.frames_of, *self._imported_packages()]
        if not self.has_runnable_script:
            candidates += self._packages_in_prose()
        if not candidates:
            candidates = self._well_known_packages()[:_MOST_GUESSED_PACKAGES]

        likely_subjects = []
        helpers = []
        for name in dict.fromkeys(candidates):  # each once, in order
            if name in _HELPERS and name not in self.frames_of:
                helpers.append(name)
            else:
                likely_subjects.append(name)
        return likely_subjects + helpers

    def _imported_packages(self) -> Iterator[str]:
        """A name such as `utils` is the reporter's own module, unless the report lists it."""
        for name in self.imported.values():
            if name in self.packages or name not in names().own:
                yield name

    def _packages_in_prose(self) -> Iterator[str]:
        for fact in self.chosen.values():
            if fact.package and fact.weight <= Weight.PROSE:
                yield fact.package

    def _well_known_packages(self) -> list[str]:
        well_known = names().spoken - names().tools
        return [name for name in self.packages if name in well_known]

    @property
    def has_runnable_script(self) -> bool:
        return self.script is not None and not self.script.flaw

    @property
    def is_usable(self) -> bool:
        """Whether there is enough to draft a case from. "It hangs" alone is not."""
        if self.script or self.packages:
            return True
        return self.sighting is not None and self.sighting.doubt != _DOUBT_OF_A_HANG


def read(report: Report) -> Reading:
    """Finds a report's traceback, symptom, script and facts. Sets `report.modules`."""
    frames = read_frames(report)
    sighting, symptom_lines = read_symptom(report)
    script = choose_script(read_snippets(report), symptom_lines, report.others_from)

    # The facts come last, because the modules decide which words of the prose are packages.
    report.modules = _top_level_modules(script, frames)
    facts = read_facts(report)
    chosen = choose(report, facts)
    return Reading(report, facts, chosen, frames, sighting, script)


def _modules_of(script: Script | None) -> list[str]:
    if script is None:
        return []
    return list(modules_in(script.text))


def _top_level_modules(script: Script | None, frames: Iterable[Frame]) -> set[str]:
    modules = _modules_of(script)
    for frame in frames:
        if frame.module:
            modules.append(frame.module)
    return {module.partition(".")[0] for module in modules if module}


def _first_prose_line(report: Report) -> str:
    """The first line that could be a title, or "" if there is none near the top."""
    for number, raw_line in enumerate(report.lines[:_LINES_SEARCHED_FOR_TITLE], start=1):
        line = raw_line.strip("#*_ \t")  # Markdown's headings and emphasis
        if number in report.fenced or len(line) < _SHORTEST_TITLE:
            continue
        if line.startswith(_MARKUP_STARTS) or _NOT_A_TITLE.search(line):
            continue
        return line
    return ""
