"""The site for a year, and for two years, of nightly runs of 1,000 cells.

One night is real, and the others are copies of it.
"""

from __future__ import annotations

import datetime as dt
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from benchmarks.timing import DIGITS, REPRO, Cost, Figure, Project

CASES = 10
YEAR = 365
FIRST_NIGHT = dt.date(2000, 1, 1)
LARGEST_PAGES = 3

# 100 cells, of which 10 fail.
CASE = {
    "title": "A case",
    "base": {"packages": {"requests": "2.32.3"}},
    "matrix": [{"env": {"A": DIGITS, "B": DIGITS}}],
}
SCRIPT = """\
import os
print('a line\\n' * 50)
assert os.environ['A'] != os.environ['B']"""


def measure(folder: Path, rounds: int) -> Iterator[Figure]:
    project = Project(folder)
    for number in range(CASES):
        project.add_case(f"case{number}", CASE, {"repro.py": SCRIPT})
    project.run([REPRO, "run"])
    (real_run,) = (folder / "reports/runs").iterdir()

    # The real run counts as the first night.
    _copy_run(project, real_run, nights=range(2, YEAR + 1))
    one_year = _site_cost(project, rounds)
    _copy_run(project, real_run, nights=range(YEAR + 1, 2 * YEAR + 1))
    two_years = _site_cost(project, rounds)

    yield Figure(
        situation="the site for 365 runs of 1,000 cells",
        measured=f"{one_year.seconds:.1f} s, {one_year.megabytes:.0f} MB",
        target="15 s, 500 MB",
        met=one_year.seconds < 15 and one_year.megabytes < 500,
    )
    growth = two_years.seconds / one_year.seconds
    yield Figure(
        situation="for 730 runs",
        measured=f"{growth:.1f}× as long",
        target="2×",
        met=growth <= 2,
    )
    if browser := shutil.which("chromium"):
        seconds = _slowest_page(folder / "reports/site", browser)
        yield Figure(
            situation="opening its largest pages, at 730 runs",
            measured=f"{seconds:.2f} s",
            target="1 s",
            met=seconds < 1,
        )


def _copy_run(project: Project, run: Path, nights: range) -> None:
    text = (run / "run.json").read_text("utf-8")
    for night in nights:
        day = FIRST_NIGHT + dt.timedelta(days=night)
        run_id = f"{day:%Y%m%d}-000000-0"
        project.write(f"reports/runs/{run_id}/run.json", text.replace(run.name, run_id))


def _site_cost(project: Project, rounds: int) -> Cost:
    """The cost of writing the site, in the round that took the median time."""
    costs = [project.run([REPRO, "report", "--format", "html"]) for _ in range(rounds)]
    costs.sort(key=lambda cost: cost.seconds)
    return costs[rounds // 2]


def _slowest_page(site: Path, browser_path: str) -> float:
    by_size = sorted(site.glob("pages/*.html"), key=lambda path: path.stat().st_size)
    paths = [site / "index.html", *by_size[-LARGEST_PAGES:]]
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=browser_path)
        tab = browser.new_page()
        _seconds_to_open(tab, by_size[0])  # the first page also pays for the browser's start
        return max(_seconds_to_open(tab, path) for path in paths)


def _seconds_to_open(tab: Page, path: Path) -> float:
    began = time.perf_counter()
    tab.goto(path.as_uri())
    tab.evaluate("document.body.offsetHeight")  # makes the browser finish its layout
    return time.perf_counter() - began
