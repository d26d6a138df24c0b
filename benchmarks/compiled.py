"""`repro bisect` over a compiled project, against `git bisect run` on its incremental build."""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from pathlib import Path

from benchmarks.commits import import_history
from benchmarks.timing import REPRO, Figure, Project, medians

COMMITS = 128
GUILTY = 77
MODULES = 16  # every other one is Cython, and the rest are C
FUNCTIONS = 60
PYTHON = "3.11"
DAY = "2025-06-01"
TOOLS = ("meson-python", "ninja", "cython")
PYPROJECT = f"""\
[build-system]
requires = {list(TOOLS)}
build-backend = "mesonpy"

[project]
name = "shop"
version = "1.0"
"""
C_FUNCTION = """
double f{n}(double *a, int size) {{
    double sum = {n};
    for (int i = 0; i < size; i++)
        for (int j = 0; j < 8; j++) sum += a[i] * a[(i + j * {n}) % size] / (j + {n} + 1.5);
    return sum;
}}
"""
C_MODULE = """
static struct PyModuleDef module = {{PyModuleDef_HEAD_INIT, "{name}"}};
PyMODINIT_FUNC PyInit_{name}(void) {{ return PyModule_Create(&module); }}
"""
CYTHON_FUNCTION = "def f{n}(items):\n    return sorted([item * {n} for item in items if item])\n"


def _module(number: int, revision: int) -> tuple[str, str]:
    name = f"part{number}"
    if number % 2:
        body = "".join(CYTHON_FUNCTION.format(n=n) for n in range(FUNCTIONS))
        return f"shop/{name}.pyx", f"REVISION = {revision}\n{body}"
    body = "".join(C_FUNCTION.format(n=n) for n in range(3 * FUNCTIONS))
    head = f"#include <Python.h>\nint revision = {revision};\n"
    return f"shop/{name}.c", head + body + C_MODULE.format(name=name)


def _trees() -> Iterator[dict[str, str]]:
    """What each commit changes. Every tenth edits a compiled file."""
    modules = dict(_module(number, 0) for number in range(MODULES))
    build = [
        "project('shop', 'c', 'cython')",
        "py = import('python').find_installation(pure: false)",
    ]
    build.append("py.install_sources('shop/__init__.py', subdir: 'shop')")
    build += [
        f"py.extension_module('{Path(path).stem}', '{path}', install: true, subdir: 'shop')"
        for path in modules
    ]
    for number in range(COMMITS + 1):
        body = "raise KeyError" if number >= GUILTY else "return sum(prices)"
        files = {"shop/__init__.py": f"# {number}\ndef total(prices): {body}\n"}
        if number == 0:
            files |= modules | {"pyproject.toml": PYPROJECT, "meson.build": "\n".join(build)}
        elif number % 10 == 0:
            files |= dict([_module(number // 10, number)])
        yield files


def measure(folder: Path, rounds: int) -> Iterator[Figure]:
    project = Project(folder)
    source = f"git+{import_history(project, _trees()).as_uri()}"
    base = {"python": PYTHON, "as_of": DAY, "packages": {"shop": f"{source}@main"}}
    case = {"title": "bug", "symptom": {"exception": "KeyError"}, "base": base}
    project.add_case("bug", case, {"repro.py": "import shop.part0, shop.part1\nshop.total([1])\n"})
    guilty = project.output(["git", "-C", "shop", "rev-parse", f"main~{COMMITS - GUILTY}"]).strip()

    def ours() -> float:
        project.forget()
        seconds = project.seconds([REPRO, "bisect", "bug", f"shop={source}@main~{COMMITS}..main"])
        (stored,) = folder.glob("reports/searches/bug/*.json")
        assert f'"sha": "{guilty}"' in stored.read_text()
        return seconds

    def with_meson(script: str) -> float:
        """Its tools are installed already. With CC set, meson takes neither ccache nor sccache."""
        shutil.rmtree(folder / "build", ignore_errors=True)
        path = f"{folder}/venv/bin:{project.env['PATH']}"
        return project.seconds(["sh", "-ec", f"cd shop\n{script}"], PATH=path, CC="cc")

    install = "uv pip install -q -p ../venv --no-build-isolation -Cbuild-dir=../build --reinstall ."
    theirs = f"""
        git bisect start main main~{COMMITS}
        git bisect run sh -c '{install} || exit 125; python ../cases/bug/repro.py'
        test "$(git rev-parse bisect/bad)" = {guilty}
        git bisect reset
    """
    ours()  # fills the cache of downloads
    project.run(["uv", "venv", "-q", "-p", project.compiled_python(PYTHON), "venv"])
    tools = ["--compile-bytecode", "--exclude-newer", DAY, *TOOLS]
    project.run(["uv", "pip", "install", "-q", "-p", "venv", *tools])
    contestants = {
        "clean": lambda: with_meson(install),
        "git bisect": lambda: with_meson(theirs),
        "ours": ours,
    }
    took = medians(contestants, rounds)
    own, peer = (took[name] / took["clean"] for name in ("ours", "git bisect"))
    yield Figure(
        situation=f"`bisect` over {COMMITS} commits of a meson project",
        measured=f"{took['ours']:.0f} s: {own:.1f} clean builds; `git bisect run` takes {peer:.1f}",
        target="3 clean builds",
        met=own <= 3,
    )
