"""Made-up results for the tests of views."""

from harness.model.results.run import CaseSummary, CellResult, Run

NASTY = "<img src=x onerror=1> | `a` [b](c) **d** @e \x1b[31mred\x1b[0m \x00\x08 ]]> [bold]"


def cell(verdict="pass", **axes):
    fields = {
        key: axes.pop(key)
        for key in ("role", "reason", "surprise", "runner", "block")
        if key in axes
    }
    return CellResult("bug", {"platform": "linux", **axes}, verdict, **fields)


def run_of(*cells, **summary):
    return Run(id="1", cases={"bug": CaseSummary(**{"title": "A bug", **summary})}, cells=cells)
