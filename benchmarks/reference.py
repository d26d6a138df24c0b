"""The reference work, 24 cells in 12 environments, as the harness, nox and tox each spell it."""

from __future__ import annotations

import itertools
import json

from benchmarks.timing import Project

PYTHONS = ("3.10", "3.11", "3.12")
SKLEARNS = ("1.3.2", "1.4.2", "1.5.2", "1.6.1")
ENVIRONMENTS = list(itertools.product(PYTHONS, SKLEARNS))

PINS = {"numpy": "1.26.4", "scipy": "1.13.1", "pandas": "2.2.3"}
REQUIREMENTS = [f"{name}=={version}" for name, version in PINS.items()]

FIT = """\
import pandas as pd
from sklearn.linear_model import LinearRegression
table = pd.DataFrame({'x': [1.0, 2.0, 3.0], 'y': [2.0, 4.0, 6.0]})
assert round(LinearRegression().fit(table[['x']], table.y).coef_[0]) == 2
"""
GROUP = """\
import numpy as np
from sklearn.cluster import KMeans
assert len(set(KMeans(2, n_init=1).fit_predict(np.array([[0.0], [0.1], [9.0], [9.1]])))) == 2
"""
SCRIPTS = {"fit.py": FIT, "group.py": GROUP}

CASE = {
    "title": "Reference",
    "base": {"packages": PINS, "as_of": "2025-02-01"},
    "matrix": [
        {
            "python": PYTHONS,
            "packages": {"scikit-learn": SKLEARNS},
            "script": list(SCRIPTS),
        }
    ],
    "expect": [{"verdict": "pass"}],
}

NOXFILE = f"""
import nox

@nox.session(python={list(PYTHONS)})
@nox.parametrize("sklearn", {list(SKLEARNS)})
def cell(session, sklearn):
    session.install(f"scikit-learn=={{sklearn}}", *{REQUIREMENTS})
    for script in {list(SCRIPTS)}:
        session.run("python", script)
"""


def write_files(project: Project) -> None:
    project.add_case("work", CASE, SCRIPTS)
    for name, text in SCRIPTS.items():
        project.write(name, text)
    project.write("noxfile.py", NOXFILE)
    project.write("tox.toml", _tox_config())


def _tox_config() -> str:
    dependencies = {}
    for python, sklearn in ENVIRONMENTS:
        name = f"py{python}-sk{sklearn}".replace(".", "")
        dependencies[name] = [f"scikit-learn=={sklearn}", *REQUIREMENTS]
    commands = [["python", script] for script in SCRIPTS]

    # JSON's strings and lists are TOML's too.
    lines = [
        f"env_list = {json.dumps(list(dependencies))}",
        "[env_run_base]",
        "skip_install = true",
        f"commands = {json.dumps(commands)}",
    ]
    for name, requirements in dependencies.items():
        lines.append(f"[env.{name}]")
        lines.append(f"deps = {json.dumps(requirements)}")
    return "\n".join(lines) + "\n"
