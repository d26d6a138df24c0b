"""All that a report says, read with no network."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from functools import cached_property

from harness.intake.extract.code import modules_in
from harness.intake.extract.facts import choose
from harness.intake.extract.frames import Frame, read_frames
from harness.intake.extract.symptoms import Mention, read_failures
from harness.intake.extract.symptoms.mention import Doubt
from harness.intake.extract.symptoms.results import Result, read_wrong_results
from harness.intake.extract.versions import read_facts
from harness.intake.names import names
from harness.intake.report.blocks import read_blocks
from harness.intake.report.blocks.block import Block, Kind
from harness.intake.report.text import Fact, Report, Weight
from harness.model.case.axis import Axis
from harness.record import Record, replace

_DEFAULT_TITLE = "An imported report"
_LINES_SEARCHED_FOR_TITLE = 40
_SHORTEST_TITLE = 6
_LONGEST_TITLE = 140
_TITLE_CHARACTERS_READ = 400
_MARKUP_STARTS = ("```", "-", "<", "$", ">")  # code, a list, HTML, a shell prompt, a quotation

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
    | ^ ` [^`]* ` $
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

_PACKAGE_NAME = re.compile(r"[a-z0-9]+(?:-[a-z0-9]+)*")


# https://github.com/user-attachments/files/123/data.zip, or the older /OWNER/REPO/files/123/...
_ATTACHMENT = r"https:// [^\s)]{1,200}? /files/ \d{1,12} / (?P<name> [\w.%+-]{1,100} )"


class Reading(Record, frozen=True, dict=True):
    """What was found in one report, and what follows from it."""

    report: Report
    facts: list[Fact]  # all of them, even those that contradict each other
    chosen: dict[str, Fact]  # the best one for each `Fact.what`
    frames: list[Frame]  # of the report's tracebacks
    blocks: list[Block]
    failures: list[Mention]  # the best-founded first
    wanted: list[Mention]  # exceptions that a fixed release raises
    wrong_results: list[Result]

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
    def conda(self) -> dict[str, Fact]:
        """The reporter's conda packages, by conda's name. A list counts before prose."""
        facts: dict[str, Fact] = {}
        for fact in sorted(self.facts, key=lambda fact: -fact.weight):
            axis = Axis.parse(fact.what)
            if axis.is_conda and not self.report.is_by_others(fact.line):
                facts.setdefault(axis.name, fact)
        return facts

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
    def attachments(self) -> list[str]:
        """The names of the files that were uploaded with the report."""
        return list(dict.fromkeys(found["name"] for found in self.report.find(_ATTACHMENT)))

    @property
    def shows_failure(self) -> bool:
        """Whether it shows a traceback, a message or a crash. Then no result is its bug."""
        return any(mention.doubt <= Doubt.QUOTED for mention in self.failures[:1])

    @property
    def tells_of_one_failure(self) -> bool:
        """Whether it shows or names one alone. A sentence may name the class of that one again."""
        told = [one for one in self.failures if one.doubt <= Doubt.NAMED]
        classes = {replace(one.symptom, message=None) for one in told}
        return len(classes) == 1 and all(one.doubt is Doubt.NAMED for one in told[1:])

    @property
    def day(self) -> str | None:
        return self.report.day or self.value("as_of")

    def other_versions(self, package: str, *, worked: bool) -> list[str]:
        """Those that the report names beside the chosen one: as working, or not."""
        versions = []
        for fact in self.facts:
            if fact.package == package and (fact.weight == Weight.WORKED) == worked:
                versions.append(fact.value)
        return [one for one in dict.fromkeys(versions) if one != self.packages.get(package)]


def read(report: Report) -> Reading:
    """Sets `report.modules`, and `report.subject` if its repository gives it."""
    blocks = read_blocks(report)
    frames = read_frames(report)
    failures, wanted = read_failures(report, blocks)

    # The facts come last, because the modules decide which words of the prose are packages.
    report.modules = _top_level_modules(blocks, frames) | _own_module_if_called(report)
    report.subject = report.subject or _package_of_repository(report)
    facts = read_facts(report)
    chosen = choose(report, facts)
    wrong_results = read_wrong_results(blocks)
    return Reading(report, facts, chosen, frames, blocks, failures, wanted, wrong_results)


def _top_level_modules(blocks: Sequence[Block], frames: Iterable[Frame]) -> set[str]:
    modules = [frame.module for frame in frames if frame.module]
    for block in blocks:
        if block.is_python or block.kind is Kind.FRAGMENT:
            modules += modules_in(block.text)
    return {module.partition(".")[0] for module in modules}


def _own_module_if_called(report: Report) -> set[str]:
    """In a project's own tracker, people leave its import out."""
    if not report.repository:
        return set()
    module = names().module(names().on_pypi(report.repository))
    is_called = re.search(rf"(?<![\w./-]){re.escape(module)}(?:\.\w+)+\(", report.text)
    return {module} if is_called else set()


def _package_of_repository(report: Report) -> str | None:
    """Any name may be a stranger's package on PyPI, so the report or our data must bear it out."""
    if not report.repository:
        return None
    package = names().on_pypi(report.repository)
    is_known = report.knows(report.repository) or report.knows(names().module(package))
    return package if is_known and _PACKAGE_NAME.fullmatch(package) else None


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
