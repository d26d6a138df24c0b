"""The static site: a front page, a page per case and a page per cell.

It opens from disk, and needs no network and no server.
"""

from __future__ import annotations

import itertools
import re
import urllib.parse
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness.errors import BadInput
from harness.model.answer.outcome import answer_for
from harness.model.answer.record import CaseRecord
from harness.model.case.axis import Axis
from harness.model.case.definition import Case
from harness.model.results.changes import packages_between
from harness.model.results.lock import Lock
from harness.model.results.run import CellResult, Culprit, Run
from harness.model.results.searches import Bisection, Explanation
from harness.model.text.privacy import Censor
from harness.record import Record
from harness.render import findings, words
from harness.render.answer import answer_paragraphs
from harness.render.jinja import case_page_stem, render_page, write_assets
from harness.render.pivot import view_run
from harness.render.tables import CaseView
from harness.render.timeline import Timeline, read_timeline
from harness.workspace.root import Workspace
from harness.workspace.stored.case_record import read_case_records
from harness.workspace.stored.published import PublishedRun, censor_for_case
from harness.workspace.stored.runs import StoredRun

SHOWN_BYTES = 40_000  # of a log or a script

_INDEX = "index.html"
# 0123456789abcdef0123.html. Any other file in the folder is not ours to remove.
_GENERATED_PAGE = re.compile(r"[0-9a-f]{20}\.html")


# How far to look on either side. Comparing all pairs would be quadratic in a large matrix.
_REACH = 60


class _ShownCase(Record, frozen=True):
    """A case on the site, with the run that its results come from."""

    stored: StoredRun
    run: Run
    view: CaseView


def write_site(
    workspace: Workspace, stored: StoredRun, run: Run, path: Path, censor: Censor
) -> Path:
    """Writes a run's site, and returns its front page. `path` is that page, or a folder for it."""
    front = path if path.suffix == ".html" else path / _INDEX
    timeline = read_timeline(workspace.runs, run.id)

    published = PublishedRun(stored, run, censor)
    cases = [_ShownCase(published, published.run, view) for view in view_run(published.run)]
    cases += _cases_from_earlier_runs(workspace, run, timeline, censor)

    earlier = (pair for pair in workspace.runs.newest_first() if pair[1].id < run.id)
    names = {case.view.name for case in cases}
    records = read_case_records(workspace, names, itertools.chain([(stored, run)], earlier))
    site = _Site(workspace, front, timeline, records, censor)
    site.write_assets()
    for case in cases:
        site.write_case_page(case)
        site.write_cell_pages(case)
    site.write_front_page(published.run, cases)
    site.remove_stale_pages()
    return front


def _cases_from_earlier_runs(
    workspace: Workspace, run: Run, timeline: Timeline, censor: Censor
) -> Iterator[_ShownCase]:
    """Each case of the workspace that `run` left out, as it was last run."""
    in_this_run = {cell.case for cell in run.cells}
    names_by_run = defaultdict(set)
    for name, run_id in timeline.newest.items():
        still_exists = (workspace.root / "cases" / name).is_dir()
        if still_exists and name not in in_this_run:
            names_by_run[run_id].add(name)

    for run_id in sorted(names_by_run):
        try:
            own = workspace.runs.find(run_id)
            stored = PublishedRun(own, own.read(), censor)
            earlier = stored.run
        except BadInput:
            continue
        for view in view_run(earlier):
            if view.name in names_by_run[run_id]:
                yield _ShownCase(stored, earlier, view)


class _Site:
    """The front page, and the folder beside it that holds all other files."""

    def __init__(
        self,
        workspace: Workspace,
        front: Path,
        timeline: Timeline,
        records: dict[str, CaseRecord],
        censor: Censor,
    ) -> None:
        self._records = records
        self._censor = censor
        self._answers = {
            name: self._censor_of(name).stored(answer_for(one)) for name, one in records.items()
        }
        self._workspace = workspace
        self._front = front
        self._timeline = timeline
        self._written: set[str] = set()
        if front.name == _INDEX:
            self._folder = front.parent / "pages"
        else:
            self._folder = front.parent / f"{front.stem}_files"

    def write_assets(self) -> None:
        write_assets(self._folder)

    def write_front_page(self, run: Run, cases: list[_ShownCase]) -> None:
        page = render_page(
            "front.html",
            pages=f"{urllib.parse.quote(self._folder.name)}/",
            front=urllib.parse.quote(self._front.name),
            timeline=self._timeline,
            run=run,
            cases=cases,
            answers=self._answers,
            sweeps=sorted(self._front.parent.glob("sweep-*.html")),
        )
        self._front.write_text(page, "utf-8")

    def write_case_page(self, shown: _ShownCase) -> None:
        view = shown.view
        case = _read_case(shown.stored, view.name)
        self._write_page(
            "case.html",
            case_page_stem(view.name),
            view=view,
            run=shown.run,
            case=case,
            answer=self._answer_text(view.name),
            scripts=_scripts(case, view),
            pictures=_pictures(shown),
            searches=self._searches(view.name),
        )

    def write_cell_pages(self, shown: _ShownCase) -> None:
        cells = shown.view.cells
        lock_ids = {cell.lock for cell in cells}
        locks = {lock_id: _read_lock(shown.stored, lock_id) for lock_id in lock_ids}
        for place, cell in enumerate(cells):
            self._write_page(
                "cell.html",
                cell.id,
                view=shown.view,
                run=shown.run,
                cell=cell,
                logs=_logs(shown.stored, cell),
                lock=locks[cell.lock],
                neighbour=find_neighbour(cells, place),
            )

    def remove_stale_pages(self) -> None:
        """Removes the pages of cases and cells that the site no longer has."""
        for page in list(self._folder.iterdir()):
            if _GENERATED_PAGE.fullmatch(page.name) and page.name not in self._written:
                page.unlink()

    def _write_page(self, template: str, stem: str, **values: object) -> None:
        page = render_page(
            template,
            pages="",
            front=f"../{urllib.parse.quote(self._front.name)}",
            timeline=self._timeline,
            **values,
        )
        name = f"{stem}.html"
        (self._folder / name).write_text(page, "utf-8")
        self._written.add(name)

    def _censor_of(self, name: str) -> Censor:
        if record := self._records.get(name):
            return censor_for_case(self._censor, record.case, (*record.cells, *record.search_cells))
        return self._censor

    def _answer_text(self, name: str) -> str:
        """In Markdown. It is empty if the run has lost its copy of the case."""
        if name not in self._records:
            return ""
        return "\n\n".join(answer_paragraphs(self._answers[name], self._records[name].case.subject))

    def _searches(self, case: str) -> list[list[str]]:
        """The lines of each saved result of bisect and explain."""
        stored = self._workspace.searches
        searches = [*map(findings.bisection_lines, stored.read(case, Bisection))]
        searches += map(findings.explanation_lines, stored.read(case, Explanation))
        return self._censor_of(case).stored(list(map(list, searches)))


def _read_case(stored: StoredRun, name: str) -> Case | None:
    """A run's copy of a case. If it is missing or damaged, the page does without."""
    try:
        return stored.case(name)
    except BadInput:
        return None


def _read_lock(stored: StoredRun, lock_id: str | None) -> Lock | None:
    """A cell's lock. If it is missing or damaged, the page does without."""
    if not lock_id:
        return None
    try:
        return stored.lock(lock_id)
    except BadInput:
        return None


def _scripts(case: Case | None, view: CaseView) -> dict[str, str]:
    """The text of each file that a cell ran, or that the case's command names."""
    if case is None:
        return {}
    names = [cell.axes.get("script", case.script) for cell in view.cells]
    names += case.command

    scripts = {}
    for name in dict.fromkeys(names):
        if name in case.contents:
            scripts[name] = _clipped(case.contents[name])
    return scripts


def _pictures(shown: _ShownCase) -> list[list[list[tuple[str, str]]]]:
    """The rows of pictures of each group of outputs."""
    outputs = [view.output for view in shown.view.outputs if view.output]
    if not any(output.files for output in outputs):
        return []
    from harness.render.pictures import picture_rows  # Pillow is slow to load

    numbered = enumerate(outputs, start=1)
    return [list(picture_rows(outputs[0], one, n, shown.stored.kept)) for n, one in numbered]


def _logs(stored: StoredRun, cell: CellResult) -> list[str]:
    """The log of each attempt, or that of the build if there was no attempt."""
    if not cell.attempts:
        return [_clipped(stored.log(cell.log))]
    return [_clipped(stored.log(attempt.log)) for attempt in cell.attempts]


def _clipped(data: bytes) -> str:
    """A file as text, without its middle if it is long."""
    excess = len(data) - SHOWN_BYTES
    if excess > 0:
        half = SHOWN_BYTES // 2
        notice = f"\n[... {excess:,} bytes are in the run's folder only ...]\n"
        data = data[:half] + notice.encode() + data[-half:]
    return data.decode("utf-8", "replace")


class Neighbour(Record, frozen=True):
    """The cell that another's page compares it with."""

    cell: CellResult
    differences: list[str]  # such as "numpy 1.19.3 -> 1.19.4"


def find_neighbour(cells: Sequence[CellResult], place: int) -> Neighbour | None:
    """The most alike of the cells near `place`, by preference one with the opposite verdict."""
    own = cells[place]
    start = max(0, place - _REACH)
    nearby = cells[start : place + _REACH]
    candidates = [cell for cell in nearby if cell is not own and cell.lock]
    if not candidates:
        return None

    def distance(other: CellResult) -> tuple[bool, int]:
        is_opposite = {own.verdict, other.verdict} == {"pass", "fail"}
        differing_axes = own.axes.items() ^ other.axes.items()
        return not is_opposite, len(differing_axes)

    nearest = min(candidates, key=distance)
    return Neighbour(nearest, _differences(own, nearest))


def _differences(own: CellResult, other: CellResult) -> list[str]:
    moves = []
    for axis in own.axes | other.axes:
        before = own.axes.get(axis)
        after = other.axes.get(axis)
        # Packages are compared below, by what was installed.
        if before != after and not Axis.parse(axis).is_installable:
            moves.append(Culprit(axis, before, after))
    for package in packages_between(own, other):
        moves.append(Culprit(package.name, package.before, package.after))
    return list(map(words.move, moves))
