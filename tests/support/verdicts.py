"""Running a table of small cases at once, and comparing each verdict with the right one."""

import textwrap
from typing import NamedTuple


class Row(NamedTuple):
    verdict: str
    script: str
    keys: dict = {}
    says: str = ""  # a part of the reason


def check_table(repro, rows, *, prelude="", **common):
    """`prelude` starts each script, and `common` holds the keys that a row does not set."""
    for name, row in rows.items():
        keys = common | row.keys
        keys["base"] = common.get("base", {}) | row.keys.get("base", {})
        repro.case(prelude + textwrap.dedent(row.script), name, **keys)
    cells = {cell["case"]: cell for cell in repro.run().cells}
    wrong = {}
    for name, row in rows.items():
        cell = cells[name]
        if cell["verdict"] != row.verdict or row.says not in cell["reason"]:
            log = repro.log(cell)[-600:] if cell["attempts"] else ""
            wrong[name] = f"{cell['verdict']}: {cell['reason']}\n{log}"
    assert not wrong, "\n".join(f"--- {name}: {text}" for name, text in wrong.items())
    return cells
