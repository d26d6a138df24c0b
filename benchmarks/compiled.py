"""`repro bisect` over a compiled project, against `git bisect run` on its incremental build.

REPRO_BENCH_ARCHIVE may name the source archive of a meson-python project with Cython modules, such
as scikit-learn's. The commits are then generated on top of it.
"""

from __future__ import annotations

import os
import shutil
import tarfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomli

from benchmarks.commits import import_history
from benchmarks.timing import REPRO, Figure, Project, medians

COMMITS = 128
GUILTY = 77
MODULES = 16  # every other one is Cython, and the rest are C
FUNCTIONS = 60
PYTHON = "3.11"
DAY = "2025-06-01"
PYPROJECT = """\
[build-system]
requires = ["meson-python", "cython"]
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


def _module(number: int) -> tuple[str, str]:
    name = f"part{number}"
    if number % 2:
        body = "".join(CYTHON_FUNCTION.format(n=n) for n in range(FUNCTIONS))
        return f"shop/{name}.pyx", body
    body = "".join(C_FUNCTION.format(n=n) for n in range(3 * FUNCTIONS))
    return f"shop/{name}.c", "#include <Python.h>\n" + body + C_MODULE.format(name=name)


@dataclass(frozen=True)
class Subject:
    """A project as its first commit has it."""

    files: dict[str, bytes]
    module: str  # the top-level one
    script: str

    @property
    def name(self) -> str:
        return str(self._pyproject["project"]["name"])

    @property
    def tools(self) -> list[str]:
        return [*self._pyproject["build-system"]["requires"], "ninja"]

    @property
    def _pyproject(self) -> dict[str, Any]:
        return tomli.loads(self.files["pyproject.toml"].decode())

    def commits(self) -> Iterator[dict[str, bytes]]:
        """What each commit changes. Every tenth edits another compiled file."""
        compiled = [path for path in self.files if path.endswith((".pyx", ".c"))]
        edited = compiled[:: len(compiled) // (COMMITS // 10)]
        start = f"{self.module}/__init__.py"
        yield self.files
        for number in range(1, COMMITS + 1):
            ending = "raise KeyError" if number >= GUILTY else "pass"
            changes = {start: self.files[start] + f"\n{ending}  # {number}\n".encode()}
            if number % 10 == 0:
                path = edited[number // 10 - 1]
                line = f"REVISION = {number}" if path.endswith(".pyx") else f"int r{number} = 1;"
                changes[path] = self.files[path] + f"\n{line}\n".encode()
            yield changes


def _generated() -> Subject:
    modules = dict(map(_module, range(MODULES)))
    build = [
        "project('shop', 'c', 'cython')",
        "py = import('python').find_installation(pure: false)",
        "py.install_sources('shop/__init__.py', subdir: 'shop')",
    ]
    build += [
        f"py.extension_module('{Path(path).stem}', '{path}', install: true, subdir: 'shop')"
        for path in modules
    ]
    texts = {"pyproject.toml": PYPROJECT, "meson.build": "\n".join(build), "shop/__init__.py": ""}
    files = {path: text.encode() for path, text in (modules | texts).items()}
    return Subject(files, "shop", "import shop.part0, shop.part1\n")


def _from_archive(path: str) -> Subject:
    files = {}
    with tarfile.open(path) as archive:
        for member in archive:
            if member.isfile() and (file := archive.extractfile(member)):
                files[member.name.partition("/")[2]] = file.read()
    module = next(name for name in files if name.endswith(".pyx")).partition("/")[0]
    return Subject(files, module, f"import {module}\n")


def measure(folder: Path, rounds: int) -> Iterator[Figure]:
    archive = os.environ.get("REPRO_BENCH_ARCHIVE")
    subject = _from_archive(archive) if archive else _generated()
    project = Project(folder)
    source = f"git+{import_history(project, subject.commits()).as_uri()}"
    base = {"python": PYTHON, "as_of": DAY, "packages": {subject.name: f"{source}@main"}}
    case = {"title": "bug", "symptom": {"exception": "KeyError"}, "base": base}
    project.add_case("bug", case, {"repro.py": subject.script})
    guilty = project.output(["git", "-C", "shop", "rev-parse", f"main~{COMMITS - GUILTY}"]).strip()

    def ours() -> float:
        project.forget(built=subject.name)
        span = f"{subject.name}={source}@main~{COMMITS}..main"
        seconds = project.seconds([REPRO, "bisect", "bug", span])
        (stored,) = folder.glob("reports/searches/bug/*.json")
        assert f'"sha": "{guilty}"' in stored.read_text()
        return seconds

    def with_meson(script: str) -> float:
        """Its tools are installed already. With CC set, meson takes neither ccache nor sccache."""
        shutil.rmtree(folder / "build", ignore_errors=True)
        path = f"{folder}/venv/bin:{project.env['PATH']}"
        return project.seconds(["sh", "-ec", f"cd shop\n{script}"], PATH=path, CC="cc", CXX="c++")

    install = "uv pip install -q -p ../venv --no-build-isolation -Cbuild-dir=../build"
    install += f" --exclude-newer {DAY} --reinstall-package {subject.name} ."
    theirs = f"""
        git bisect start main main~{COMMITS}
        git bisect run sh -c '{install} || exit 125; python ../cases/bug/repro.py'
        test "$(git rev-parse bisect/bad)" = {guilty}
        git bisect reset
    """
    if "REPRO_BENCH_STORE" not in os.environ:
        ours()  # fills the cache of downloads
    project.run(["uv", "venv", "-q", "-p", project.compiled_python(PYTHON), "venv"])
    tools = ["--compile-bytecode", "--exclude-newer", DAY, *subject.tools]
    project.run(["uv", "pip", "install", "-q", "-p", "venv", *tools])
    contestants = {
        "ours": ours,
        "clean": lambda: with_meson(install),
        "git bisect": lambda: with_meson(theirs),
    }
    took = medians(contestants, rounds)
    own, peer = (took[name] / took["clean"] for name in ("ours", "git bisect"))
    yield Figure(
        situation=f"`bisect` over {COMMITS} commits of {subject.name}, which meson builds",
        measured=f"{took['ours']:.0f} s: {own:.1f} clean builds; `git bisect run` takes {peer:.1f}",
        target="3 clean builds",
        met=own <= 3,
    )
