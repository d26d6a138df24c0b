"""The Jinja environment of the site, and the helpers that its templates call."""

from __future__ import annotations

from functools import cache
from pathlib import Path

import jinja2
from markdown_it import MarkdownIt
from markupsafe import Markup

from harness.model.results.lock import digest
from harness.model.results.run import Attempt
from harness.model.text.display import plain
from harness.render import findings, words
from harness.system.files import write_tree

TEMPLATES = Path(__file__).parent / "templates"

# Each verdict has a sign as well as a colour, for readers who cannot tell the colours apart.
_SIGNS = {
    "pass": "✓",
    "fail": "✗",
    "flaky": "~",
    "error": "?",
    "unbuildable": "∅",
    "skipped": "–",
    "surprise": "!",
}

# The memory chart, in the units of the viewBox in cell.html. SVG's y grows downward.
_CHART_WIDTH = 600
_CHART_BASELINE = 118
_CHART_HEIGHT = 116
_SHORTEST_SECONDS = 0.01


def render_page(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values)


def write_assets(folder: Path) -> None:
    """The files that every page loads."""
    write_tree(folder, {name: (TEMPLATES / name).read_bytes() for name in ("site.css", "site.js")})


def case_page_stem(case: str) -> str:
    """The name of a case's page, less `.html`: a hash, so that any case name makes a safe URL."""
    return digest(case)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        autoescape=True,
        finalize=_without_control_characters,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["markdown"] = _markdown_to_html
    environment.globals.update(
        words=words,
        findings=findings,
        signs=_SIGNS,
        curve=_memory_curve,
        page_of=case_page_stem,
    )
    return environment


def _without_control_characters(value: object) -> object:
    # `Markup` is a `str` too, but `plain` would lose its mark of being escaped already.
    if isinstance(value, str) and not isinstance(value, Markup):
        return plain(value)
    return value


@cache
def _markdown_parser() -> MarkdownIt:
    # A case's notes may be a stranger's, so they get no raw HTML and can load no image.
    parser = MarkdownIt("commonmark", {"html": False})
    return parser.enable("table").disable("image")


def _markdown_to_html(text: str) -> Markup:
    return Markup(_markdown_parser().render(plain(text)))


def _memory_curve(attempt: Attempt) -> str:
    """An attempt's memory over time, as the `points` of an SVG polyline."""
    last_seconds, _ = attempt.memory[-1]
    duration = max(last_seconds, _SHORTEST_SECONDS)
    peak = max(attempt.peak_memory_mb, 1)

    points = [f"0,{_CHART_BASELINE}"]
    for seconds, megabytes in attempt.memory:
        x = _CHART_WIDTH * seconds / duration
        y = _CHART_BASELINE - _CHART_HEIGHT * megabytes / peak
        points.append(f"{x:.0f},{y:.0f}")
    return " ".join(points)
