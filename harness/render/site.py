"""The static site: a front page, a page per case and a page per cell. It needs no network and no server."""

from __future__ import annotations

import re
import urllib.parse
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

import jinja2
from markdown_it import MarkdownIt
from markupsafe import Markup

from harness.errors import BadInput
from harness.model.axes import PACKAGES
from harness.model.case import Case
from harness.model.changes import packages_between
from harness.model.findings import Bisection
from harness.model.lock import Lock, digest
from harness.model.result import Attempt, CellResult, Culprit, Run
from harness.model.text import plain
from harness.render import findings, words
from harness.render.pivot import CaseView, view_run
from harness.render.timeline import Timeline, read_timeline
from harness.workspace.root import Workspace
from harness.workspace.runs import StoredRun
from harness.workspace.searches import read_searches

_TEMPLATES = Path(__file__).parent / "templates"
_SIGNS = {
    "pass": "✓",
    "fail": "✗",
    "flaky": "~",
    "error": "?",
    "unbuildable": "∅",
    "skipped": "–",
    "surprise": "!",
}
_OURS = re.compile(r"[0-9a-f]{20}\.html")
SHOWN_BYTES = 40_000
NEIGHBOURS = 60


def _clipped(data: bytes) -> str:
    half = SHOWN_BYTES // 2
    cut = f"\n[... {len(data) - SHOWN_BYTES:,} bytes are in the run's folder only ...]\n".encode()
    return (data if len(data) <= SHOWN_BYTES else data[:half] + cut + data[-half:]).decode(
        "utf-8", "replace"
    )


def _curve(attempt: Attempt) -> str:
    """The points of a line in a box of 600 by 120."""
    span, top = max(attempt.memory[-1][0], 0.01), max(attempt.peak_memory_mb, 1)
    return " ".join(
        f"{600 * seconds / span:.0f},{118 - 116 * size / top:.0f}"
        for seconds, size in ((0, 0), *attempt.memory)
    )


@cache
def _templates() -> jinja2.Environment:
    def finish(value: object) -> object:
        return plain(value) if isinstance(value, str) and not isinstance(value, Markup) else value

    loader = jinja2.FileSystemLoader(_TEMPLATES)
    templates = jinja2.Environment(
        loader=loader, autoescape=True, finalize=finish, undefined=jinja2.StrictUndefined
    )
    templates.trim_blocks = templates.lstrip_blocks = True
    story = MarkdownIt("commonmark", {"html": False}).enable("table").disable("image")
    templates.filters["markdown"] = lambda text: Markup(story.render(plain(text)))
    templates.globals |= {
        "words": words,
        "findings": findings,
        "signs": _SIGNS,
        "curve": _curve,
        "page_of": digest,
    }
    return templates


def _neighbour(cells: Sequence[CellResult], place: int) -> tuple[CellResult, list[str]] | None:
    """The most alike of the cells nearby, by preference one with the opposite verdict, and how it differs."""
    own = cells[place]

    def distance(other: CellResult) -> tuple[bool, int]:
        return {own.verdict, other.verdict} != {"pass", "fail"}, len(
            own.axes.items() ^ other.axes.items()
        )

    near = [
        cell
        for cell in cells[max(0, place - NEIGHBOURS) : place + NEIGHBOURS]
        if cell is not own and cell.lock
    ]
    if not near:
        return None
    other = min(near, key=distance)
    axes = [
        Culprit(a, own.axes.get(a), other.axes.get(a))
        for a in own.axes | other.axes
        if not a.startswith(PACKAGES)
    ]
    packages = [Culprit(one.name, one.before, one.after) for one in packages_between(own, other)]
    return other, [words.move(one) for one in (*axes, *packages) if one.before != one.after]


class _Site:
    def __init__(self, workspace: Workspace, front: Path, timeline: Timeline) -> None:
        self._workspace = workspace
        self._front = front
        self._timeline = timeline
        self.folder = front.parent / (
            "pages" if front.name == "index.html" else f"{front.stem}_files"
        )
        self.written: set[str] = set()

    def _write(self, template: str, name: str, **values: object) -> None:
        values |= {
            "pages": "",
            "front": f"../{urllib.parse.quote(self._front.name)}",
            "timeline": self._timeline,
        }
        (self.folder / f"{name}.html").write_text(
            _templates().get_template(template).render(values), "utf-8"
        )
        self.written.add(f"{name}.html")

    def case(self, stored: StoredRun, run: Run, view: CaseView) -> None:
        case: Case | None = None
        with suppress(BadInput):
            case = stored.case(view.name)
        files = (
            dict.fromkeys(
                [*(cell.axes.get("script", case.script) for cell in view.cells), *case.command]
            )
            if case
            else {}
        )
        searches = [
            list(
                findings.bisection_lines(found)
                if isinstance(found, Bisection)
                else findings.explanation_lines(found)
            )
            for found in read_searches(self._workspace.root, view.name)
        ]
        scripts = {
            name: _clipped(case.contents[name]) for name in files if case and name in case.contents
        }
        self._write(
            "case.html",
            digest(view.name),
            view=view,
            run=run,
            case=case,
            scripts=scripts,
            searches=searches,
        )

        @cache
        def lock_of(name: str | None) -> Lock | None:
            with suppress(BadInput):
                return stored.lock(name) if name else None
            return None

        for place, cell in enumerate(view.cells):
            logs = [
                _clipped(stored.log(name))
                for name in [attempt.log for attempt in cell.attempts] or [cell.log]
            ]
            neighbour = _neighbour(view.cells, place)
            self._write(
                "cell.html",
                cell.id,
                view=view,
                run=run,
                cell=cell,
                logs=logs,
                lock=lock_of(cell.lock),
                neighbour=neighbour,
            )

    def front(self, run: Run, views: list[tuple[Run, CaseView]]) -> None:
        pages = f"{urllib.parse.quote(self.folder.name)}/"
        values = {
            "pages": pages,
            "front": urllib.parse.quote(self._front.name),
            "timeline": self._timeline,
        }
        self._front.write_text(
            _templates().get_template("front.html").render(values, run=run, views=views), "utf-8"
        )


def _shown(
    workspace: Workspace, stored: StoredRun, run: Run, timeline: Timeline
) -> Iterator[tuple[StoredRun, Run, CaseView]]:
    """The run's own cases, and each other case of the workspace as it was last run."""
    views = list(view_run(run))
    yield from ((stored, run, view) for view in views)
    others = {
        name: run_id
        for name, run_id in timeline.newest.items()
        if (workspace.root / "cases" / name).is_dir()
    }
    others = {
        name: run_id for name, run_id in others.items() if name not in {view.name for view in views}
    }
    for run_id in sorted(set(others.values())):
        with suppress(BadInput):
            earlier = (folder := workspace.runs.find(run_id)).read()
            yield from (
                (folder, earlier, view)
                for view in view_run(earlier)
                if others.get(view.name) == run_id
            )


def write_site(workspace: Workspace, stored: StoredRun, run: Run, path: Path) -> Path:
    """`path` is a folder, or the name of the front page. Gives the front page."""
    front = path if path.suffix == ".html" else path / "index.html"
    timeline = read_timeline(workspace.runs, run.id)
    site, views = _Site(workspace, front, timeline), []
    site.folder.mkdir(parents=True, exist_ok=True)
    for name in ("site.css", "site.js"):
        (site.folder / name).write_bytes((_TEMPLATES / name).read_bytes())
    for folder, its_run, view in _shown(workspace, stored, run, timeline):
        site.case(folder, its_run, view)
        views.append((its_run, view))
    site.front(run, views)
    for stale in [
        page
        for page in site.folder.iterdir()
        if _OURS.fullmatch(page.name) and page.name not in site.written
    ]:
        stale.unlink()
    return front
