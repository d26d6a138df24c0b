from harness.render.pivot import view_run
from support.results import cell, run_of


def test_a_table_shows_only_what_varies_pivoted():
    cells = [
        cell("fail" if (a, b) == ("3.9", "2") else "pass", python=a, **{"packages.x": b})
        for a in ("3.8", "3.9")
        for b in "123"
    ]
    (view,) = view_run(run_of(*cells))
    (table,) = view.tables
    assert view.fixed == "linux"
    assert table.columns == ("Python 3.8", "Python 3.9")
    assert [(row.label, [one.verdict for one in row.cells]) for row in table.rows][1] == (
        "x 2",
        ["pass", "fail"],
    )
