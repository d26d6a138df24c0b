"""Builds reuse each other's work, and still give what a clean build would. With the real tools."""

import json
import sys

import pytest

from support.needs import need_program, need_sandbox
from support.project import git

PYPROJECT = """
    [build-system]
    requires = {}
    build-backend = "{}"
    [project]
    name = "shop"
    version = "1.0"
"""
MESON = """
    project('shop', 'c', 'cython', default_options: ['optimization=0'])
    py = import('python').find_installation(pure: false)
    copy = ['cp', '@INPUT@', '@OUTPUT@']
    made = custom_target(output: 'made.h', input: 'made.txt', command: copy)
    py.extension_module(
        'shop', 'shop.pyx', made,
        c_args: '-DFLAG={flag}', include_directories: ['first', 'second'], install: true,
    )
    py.install_sources({modules})
"""
SETUP = """
    import os, shutil, setuptools
    from Cython.Build import cythonize
    shutil.copy("made.txt", "made.h")
    flags = ["-O0", "-g0", "-DFLAG={flag}"]
    options = dict(include_dirs=[".", "first", "second"], extra_compile_args=flags)
    setuptools.setup(
        ext_modules=cythonize([setuptools.Extension("shop", ["shop.pyx"], **options)]),
        py_modules=[name[:-3] for name in [{modules}]],
    )
"""
BACK_ENDS = {
    "meson": ('["meson-python", "ninja", "cython"]', "mesonpy", "meson.build", MESON),
    "setuptools": ('["setuptools", "cython"]', "setuptools.build_meta", "setup.py", SETUP),
}
SOURCE = """
    from declared cimport DECLARED
    cdef extern from "made.h":
        int MADE, FLAG
    cdef extern from "header.h":
        int HEADER
    VALUES = [HEADER, DECLARED, MADE, FLAG]
"""
SCRIPT = """
    import importlib.util, shop
    print(shop.VALUES + [bool(importlib.util.find_spec("old"))])
"""


def files_in(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}


def translations(repro):
    """How many results Cython's cache holds, and how many objects ccache's."""
    (cache,) = repro.store.glob("compiled/*/")
    return len(list(cache.glob("cython/*/*.done"))), len(list(cache.glob("ccache/*/*/*R")))


@pytest.mark.slow
@pytest.mark.parametrize("back_end", BACK_ENDS)
def test_each_change_reaches_the_wheel_and_nothing_else_is_compiled(repro, back_end):
    need_sandbox()
    need_program("ccache")
    repro.use_real_index()
    repro.use_own_store()
    tools, module, name, recipe = BACK_ENDS[back_end]
    first = {
        "pyproject.toml": PYPROJECT.format(tools, module),
        name: recipe.format(flag=1, modules="'kept.py', 'old.py'"),
        "shop.pyx": SOURCE,
        "declared.pxd": "cdef enum:\n    DECLARED = 1\n",
        "second/header.h": "#define HEADER 1\n",
        "made.txt": "#define MADE 1\n",
        **dict.fromkeys(("first/empty", "kept.py", "old.py"), ""),
    }
    changes = [
        ({}, [1, 1, 1, 1, True]),
        ({"second/header.h": "#define HEADER 2\n"}, [2, 1, 1, 1, True]),
        ({"first/header.h": "#define HEADER 3\n"}, [3, 1, 1, 1, True]),
        ({"declared.pxd": "cdef enum:\n    DECLARED = 2\n"}, [3, 2, 1, 1, True]),
        ({"made.txt": "#define MADE 2\n"}, [3, 2, 2, 1, True]),
        ({name: recipe.format(flag=2, modules="'kept.py'")}, [3, 2, 2, 2, False]),
    ]
    address, commits = repro.repository([first, *(files for files, _ in changes)])
    repro.case(SCRIPT, base={"python": sys.executable, "as_of": "2025-06-01"})

    def values_at(commit):
        cell = repro.run(f"packages.shop={address}@{commit}").cell
        assert cell["verdict"] == "pass", repro.log(cell)
        return json.loads(repro.log(cell).lower())

    for commit, (_, values) in zip(commits[1:], changes, strict=True):
        assert values_at(commit) == values
    before = translations(repro)
    assert min(before) > 1
    assert values_at(commits[0]) == changes[0][1]  # back in time
    assert translations(repro) == before

    # A stranger's commit may read the caches, and cannot write to them.
    folder = repro.root.parent / "repository"
    git(folder, "switch", "-q", "-c", "pull")
    repro.write(folder / "declared.pxd", "cdef enum:\n    DECLARED = 9\n")
    repro.commit(folder)
    cached = files_in(next(repro.store.glob("compiled/*/")))
    repro.write("cases/bug/repro.py", "import shop; assert shop.VALUES == [3, 9, 2, 2]")
    sides = ("--before", f"{address}@main", "--after", f"{address}@pull", "--subject", "shop")
    assert repro("compare", "bug", *sides, "--untrusted").code == 0
    assert files_in(next(repro.store.glob("compiled/*/"))) == cached
