"""What uv and pip put into an environment."""

import subprocess
import sys

import pytest

from support.needs import need_wine


def installed_files(environment):
    """The bytes of each file in site-packages, but for those that differ between any installs."""
    site_packages = next(environment.glob("**/site-packages"))
    files = {}
    for path in site_packages.glob("**/*"):
        may_differ = path.suffix == ".pyc" or path.name in ("RECORD", "REQUESTED")
        if path.is_file() and not may_differ:
            files[path.relative_to(site_packages)] = path.read_bytes()
    return files


@pytest.mark.parametrize(
    "axes",
    [
        pytest.param({}, id="host"),
        pytest.param({"python": "3.6"}, id="3.6"),
        pytest.param({"platform": "windows", "python": "3.8"}, id="wine", marks=pytest.mark.wine),
        pytest.param({"python": sys.executable}, id="path"),
    ],
)
def test_both_installers_give_the_same_packages(repro, axes):
    if "platform" in axes:
        need_wine()
    repro.use_real_index()
    script = """
        import glob, os, six
        paths = glob.glob(os.path.dirname(six.__file__) + '/six-*/INSTALLER')
        print(open(paths[0]).read())
    """
    base = {**axes, "packages": {"six": "1.16.0"}}
    repro.case(script, base=base, matrix=[{"installer": ["uv", "pip"]}])
    by_uv, by_pip = repro.run().cells
    assert repro.log(by_uv).strip() == "uv"
    assert repro.log(by_pip).strip() == "pip"
    assert by_uv["installed"] == by_pip["installed"]
    assert by_uv["lock"] != by_pip["lock"]


@pytest.mark.fast
def test_an_environment_holds_the_files_of_a_plain_install(repro, index, tmp_path):
    index.add("app", "1.0", requires=["dep"], files={"app/data/table.csv": "1,2"})
    index.add("dep", "1.0")
    repro.case("import app, dep", base={"python": sys.executable, "packages": {"app": "1.0"}})
    ours = repro.store / "envs" / repro.run().cell["lock"]

    def uv(*words):
        subprocess.run(
            [sys.executable, "-m", "uv", *words], cwd=tmp_path, env=repro.env, check=True
        )

    uv("venv", "-p", sys.executable, "plain")
    uv("pip", "install", "-p", "plain", "--no-cache", "app==1.0")
    assert installed_files(ours) == installed_files(tmp_path / "plain")
