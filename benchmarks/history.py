"""The site for a year of nights of 1,000 cells. One night is real, and the others are copies of it."""

from __future__ import annotations

import datetime as dt
import json
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks.timing import REPRO, Figure, environment, run, write

CASES = 10


def _slowest_page(site: Path, browser_path: str) -> float:
    pages = sorted(site.glob("pages/*.html"), key=lambda path: path.stat().st_size)
    with sync_playwright() as driver:
        page, times = driver.chromium.launch(executable_path=browser_path).new_page(), []
        for path in (pages[0], site / "index.html", *pages[-3:]):
            began = time.perf_counter()
            page.goto(path.as_uri())
            page.evaluate("document.body.offsetHeight")
            times.append(time.perf_counter() - began)
    return max(times[1:])  # the first page also starts the browser


def measure(folder: Path, rounds: int) -> Iterator[Figure]:
    env, digits = environment(folder), [str(number) for number in range(10)]
    case = {
        "title": "A case",
        "base": {"packages": {"requests": "2.32.3"}},
        "matrix": [{"env": {"A": digits, "B": digits}}],
    }
    for number in range(CASES):
        write(folder / f"cases/case{number}/case.yaml", json.dumps(case))
        write(
            folder / f"cases/case{number}/repro.py",
            "import os\nprint('a line\\n' * 50)\nassert os.environ['A'] != os.environ['B']",
        )
    run([*REPRO, "run"], folder, env)
    (real,) = (folder / "reports/runs").iterdir()
    text, costs = (real / "run.json").read_text("utf-8"), {}
    for nights in range(2, 731):
        name = f"{dt.date(2000, 1, 1) + dt.timedelta(nights):%Y%m%d}-000000-0"
        write(real.with_name(name) / "run.json", text.replace(real.name, name))
        if nights in (365, 730):
            found = [
                run([*REPRO, "report", "--format", "html"], folder, env) for _ in range(rounds)
            ]
            costs[nights] = sorted(found, key=lambda cost: cost.seconds)[rounds // 2]
    year, growth = costs[365], costs[730].seconds / costs[365].seconds
    met = year.seconds < 15 and year.megabytes < 500
    yield Figure(
        "the site for 365 runs of 1,000 cells",
        f"{year.seconds:.1f} s, {year.megabytes:.0f} MB",
        "15 s, 500 MB",
        met,
    )
    yield Figure("for 730 runs", f"{growth:.1f}× as long", "2×", growth <= 2)
    if browser := shutil.which("chromium"):
        seconds = _slowest_page(folder / "reports/site", browser)
        yield Figure(
            "opening its largest pages, at 730 runs", f"{seconds:.2f} s", "1 s", seconds < 1
        )
