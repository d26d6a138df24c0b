"""Bytecode is shared between environments for speed, and sharing it changes no result."""

import pytest

from support.needs import RUNNERS, axes_of, need_sandbox


def test_bytecode_is_shared_and_never_written_by_an_attempt(repro, index):
    need_sandbox()
    modules = {"lib/unused.py": "", "lib/warns.py": "x = 1 is 1"}
    index.add("lib", "1.0", "ANSWER = 42", files=modules)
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
    first = repro.log(repro.run().cell)
    again = repro.log(repro.run().cell)
    in_another_environment = repro.log(repro.run("packages.other=1.0").cell)

    assert "False" not in first
    inode = first.split()[-1]
    for log in (first, again, in_another_environment):
        assert log.split()[-1] == inode
        assert "SyntaxWarning" in log

    folder = repro.store / "envs" / repro.run().cell["lock"]
    (compiled,) = folder.glob("**/lib/__pycache__/*")
    assert compiled.name.startswith("__init__.")


def test_a_file_that_two_releases_share_is_compiled_once_and_names_its_own_source(repro, index):
    same = {"lib/same.py": f"def f(): return {index.prefix!r}"}  # which no other test has compiled
    for version in ("1.0", "1.1"):
        index.add("lib", version, f"RELEASE = {version}", files=same)
    script = """
        import lib.same
        assert lib.same.f.__code__.co_filename == lib.same.__file__
        is_new = lib.same.__file__.encode() in open(lib.same.__cached__, "rb").read()
        print(lib.RELEASE, is_new)
    """
    repro.case(script, base={"packages": {"lib": "1.0"}})
    assert repro.log(repro.run().cell) == "1.0 True\n"
    assert repro.log(repro.run("lib=1.1").cell) == "1.1 False\n"


@pytest.mark.parametrize("where", [*RUNNERS, "3.6"])
def test_the_interpreter_takes_the_bytecode_that_was_foreseen_or_learnt(repro, index, where):
    index.add("lib", "1.0", "from . import near", files={"lib/near.py": "", "lib/far.py": ""})
    # Prints the end of the path of each file that the interpreter has to compile.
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
    axes = {"python": "3.6"} if where == "3.6" else axes_of(where)
    repro.case(script, base={**axes, "packages": {"lib": "1.0"}})
    assert repro.log(repro.run().cell).split() == ["far.py"]
    assert repro.log(repro.run().cell).split() == []


def test_a_file_that_two_wheels_hold_is_never_shared(repro, index):
    for name in ("aa", "bb"):
        index.add(name, "1.0", files={"common.py": f"WHO = {name!r}"})
    base = {"packages": {"aa": "1.0", "bb": "1.0"}}
    repro.case("import common; print(common.WHO)", base=base)
    both = repro.run().cell
    assert "aa and bb overwrite each other's files, such as common.py" in both["notes"][0]
    assert repro.log(repro.run("bb=null").cell) == "aa\n"
    assert repro.log(repro.run("aa=null").cell) == "bb\n"

    repro.case("import aa, common", base=base)
    assert repro.run().verdicts == ["pass"]
    environment = repro.store / "envs" / both["lock"]
    assert not list(environment.glob("**/common.*.pyc"))
