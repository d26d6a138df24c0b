"""What is shared between environments for speed, and that sharing it changes no result."""

import subprocess
import sys

import pytest

from harness.envs.foresight import imports_in
from support.needs import RUNNERS, axes_of, need_sandbox


def test_bytecode_is_shared_and_never_written_by_an_attempt(repro, index):
    need_sandbox()
    index.add(
        "lib", "1.0", "ANSWER = 42", files={"lib/unused.py": "", "lib/warns.py": "x = 1 is 1"}
    )
    index.add("other", "1.0")
    script = """
        import importlib.util, os, lib, lib.warns
        assert lib.ANSWER == 42
        print(os.path.exists(lib.__cached__) and os.stat(lib.__cached__).st_ino)
        try:
            os.makedirs(os.path.dirname(lib.__cached__), exist_ok=True)
            open(lib.__cached__, "wb").close()
        except OSError:
            pass
    """
    repro.case(script, base={"packages": {"lib": "1.0"}})
    logs = [repro.log(repro.run(*words).cell) for words in ([], [], ["packages.other=1.0"])]
    assert len({log.split()[-1] for log in logs}) == 1 and "False" not in logs[0]
    assert all("SyntaxWarning" in log for log in logs)
    folder = repro.store / "envs" / repro.run().cell["lock"]
    assert [path.name.partition(".")[0] for path in folder.glob("**/lib/__pycache__/*")] == [
        "__init__"
    ]


def test_an_environment_holds_the_files_of_a_plain_install(repro, index, tmp_path):
    index.add("app", "1.0", requires=["dep"], files={"app/data/table.csv": "1,2"})
    index.add("dep", "1.0")
    repro.case("import app, dep", base={"python": sys.executable, "packages": {"app": "1.0"}})
    folder = repro.store / "envs" / repro.run().cell["lock"]
    for words in (
        ["venv", "-p", sys.executable, "plain"],
        ["pip", "install", "-p", "plain", "--no-cache", "app==1.0"],
    ):
        subprocess.run(
            [sys.executable, "-m", "uv", *words], cwd=tmp_path, env=repro.env, check=True
        )

    def files(root):
        site = next(root.glob("**/site-packages"))
        kept = (path for path in site.glob("**/*") if path.is_file() and path.suffix != ".pyc")
        return {
            path.relative_to(site): path.read_bytes()
            for path in kept
            if path.name not in ("RECORD", "REQUESTED")
        }

    assert files(folder) == files(tmp_path / "plain")


@pytest.mark.parametrize("axes", [*RUNNERS, "3.6"])
def test_the_interpreter_takes_the_bytecode_that_was_foreseen_or_learnt(repro, index, axes):
    index.add("lib", "1.0", "from . import near", files={"lib/near.py": "", "lib/far.py": ""})
    script = """
        import importlib.machinery
        loader = importlib.machinery.SourceFileLoader
        def compiled(self, data, path, plain=loader.source_to_code, **options):
            print(path[-7:].lstrip("/\\\\"))
            return plain(self, data, path, **options)
        loader.source_to_code = compiled
        import lib
        __import__("lib.far")
    """
    repro.case(
        script,
        base={
            **(axes_of(axes) if axes in RUNNERS else {"python": axes}),
            "packages": {"lib": "1.0"},
        },
    )
    assert [repro.log(repro.run().cell).split() for _ in range(2)] == [["far.py"], []]


def test_foresight_reads_what_runs_as_a_module_loads():
    source = """
import a.b as c, d
from . import (e,  # one
    f as g)
from ..h import i
try:
    import j
except ImportError:
    import no1
if TYPE_CHECKING:
    import no2
def function():
    import no3
if ready:
    import k

    from l import *
class Kind:
    import no4
"""
    assert list(imports_in(source, "p.q")) == [
        "a.b",
        "d",
        "p.q",
        "p.q.e",
        "p.q.f",
        "p.h",
        "p.h.i",
        "j",
        "k",
        "l",
    ]


def test_a_file_that_two_wheels_hold_is_never_shared(repro, index):
    for name in ("aa", "bb"):
        index.add(name, "1.0", files={"common.py": f"WHO = {name!r}"})
    repro.case("import common; print(common.WHO)", base={"packages": {"aa": "1.0", "bb": "1.0"}})
    both = repro.run().cell
    assert "aa and bb overwrite each other's files, such as common.py" in both["notes"][0]
    assert [repro.log(repro.run(f"{name}=null").cell) for name in ("bb", "aa")] == ["aa\n", "bb\n"]
    repro.case("import aa, common", base={"packages": {"aa": "1.0", "bb": "1.0"}})
    assert repro.run().verdicts == ["pass"]
    assert not list((repro.store / "envs" / both["lock"]).glob("**/common.*.pyc"))
