"""Files in the store that were edited or lost are noticed, and never used."""

import pytest


@pytest.mark.parametrize("name", ["__init__.py", "answer.txt"])
def test_an_edit_is_not_built_into_the_next_environment(isolated, index, name):
    index.add("dep", "2.0", "ANSWER = 42", files={"dep/answer.txt": "42"})
    index.add("other", "1.0")
    isolated.write(
        "cases/bug/repro.py",
        "import dep\nassert str(dep.ANSWER) in open(dep.__path__[0] + '/answer.txt')",
    )
    assert isolated.run().verdicts == ["pass"]
    (path,) = isolated.store.glob(f"envs/*/**/dep/{name}")
    path.write_text(path.read_text().replace("42", "43"))
    assert isolated.run("packages.other=1.0").verdicts == ["pass"]


def test_a_file_that_uv_copies_is_not_taken_for_an_edit(isolated, index):
    vendored = {"dep/_vendor/six-1.0.dist-info/RECORD": "six.py,,"}
    index.add("dep", "2.0", "ANSWER = 42", files=vendored)
    index.add("other", "1.0")
    done = isolated.run("packages.other=null,1.0", "-j", "1")
    assert done.verdicts == ["pass", "pass"]
    assert "changed" not in done.err


@pytest.mark.parametrize("how", ["in place", "replaced"])
def test_damaged_bytecode_is_never_run(isolated, index, how):
    index.add("other", "1.0")
    isolated.run()
    (path,) = isolated.store.glob("envs/*/**/dep/__pycache__/*.pyc")
    cut = path.read_bytes()[:30]
    if how == "replaced":
        path.unlink()
    path.write_bytes(cut)
    assert isolated.run("packages.other=null,1.0").verdicts == ["pass", "pass"]
    assert path.stat().st_size > 30


@pytest.mark.parametrize("damage", ["edit", "delete", "add", "unfinished"])
def test_a_damaged_environment_is_rebuilt(isolated, damage):
    isolated.run()
    (module,) = isolated.store.glob("envs/*/**/dep/__init__.py")
    if damage == "edit":
        module.write_text(module.read_text().replace("42", "43"))
    elif damage == "delete":
        module.unlink()
    elif damage == "add":
        site_packages = module.parent.parent
        (site_packages / "sitecustomize.py").write_text("import os; os._exit(5)")
    else:
        module.write_text(module.read_text().replace("42", "4300"))
        next(isolated.store.glob("envs/*.ready")).unlink()
    assert isolated.run().verdicts == ["pass"]
