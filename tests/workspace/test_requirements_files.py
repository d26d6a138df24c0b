"""Requirements as pip, uv and conda read them."""

import subprocess

import pytest
import uv

from harness.model.case.package_spec import tag_of
from harness.system.settings.conda import is_usable_channel, read_conda_settings
from harness.workspace.requirements import read_requirements


def written(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder / next(iter(files))


def test_an_editable_project_with_only_a_setup_py_from_a_subfolder(tmp_path):
    files = {
        "requirements/dev.txt": "-e .",
        "setup.py": "import setuptools\nsetuptools.setup(name='shop')",
    }
    (entry,) = read_requirements(written(tmp_path, files), {}).entries
    assert (entry.axis.name, entry.value) == ("shop", str(tmp_path.resolve()))


def test_a_variable_and_a_subdirectory(tmp_path):
    line = "shop @ git+https://${TOKEN}@example.invalid/r@v1#subdirectory=pkg"
    (entry,) = read_requirements(written(tmp_path, {"in.txt": line}), {"TOKEN": "abc"}).entries
    assert entry.value == "git+https://abc@example.invalid/r@v1#subdirectory=pkg"


@pytest.mark.fast
def test_a_uv_lock_has_its_projects_default_groups(repro, index):
    for name in ("linter", "tester"):
        index.add(name, "1.0")
    project = '[project]\nname = "shop"\nversion = "1"\n[tool.uv]\ndefault-groups = ["test"]\n'
    repro.write(
        "pyproject.toml", project + '[dependency-groups]\ndev = ["linter"]\ntest = ["tester"]\n'
    )
    subprocess.run([uv.find_uv_bin(), "lock", "-q"], cwd=repro.root, env=repro.env, check=True)
    assert [one.axis.name for one in read_requirements(repro.root / "uv.lock", {}).entries] == [
        "tester"
    ]


def test_python_freethreading(tmp_path):
    path = written(
        tmp_path, {"environment.yml": "dependencies: [python-freethreading, python=3.14]"}
    )
    assert read_requirements(path, {}).settings == {"python": "3.14t"}


def test_condarc_files_merge_and_expand_variables(tmp_path, monkeypatch):
    files = {".config/conda/.condarc": "channels: [first]", ".condarc": "channels: ['${OWN}']"}
    written(tmp_path, files)
    for name in ("CONDARC", "MAMBARC", "CONDA_CHANNELS", "XDG_CONFIG_HOME"):
        monkeypatch.delenv(name, raising=False)
    for name, value in {
        "HOME": str(tmp_path),
        "USERPROFILE": str(tmp_path),
        "OWN": "second",
    }.items():
        monkeypatch.setenv(name, value)
    assert read_conda_settings().channels[:2] == ("second", "first")


@pytest.mark.parametrize(
    "name", ["defaults", "main", "pkgs/main", "anaconda", "https://a.invalid/pkgs/r/"]
)
def test_anacondas_channels_are_never_used(name):
    assert not is_usable_channel(name)


@pytest.mark.parametrize(
    ("tags", "tag"),
    [
        (["cli-v1.0", "shop-v1.0"], "shop-v1.0"),
        (["cli-v1.0"], None),
        (["cli-1.0", "rel_1_0"], "rel_1_0"),
    ],
)
def test_a_tag_of_another_package_is_not_the_releases(tags, tag):
    assert tag_of("1.0", tags, "shop") == tag
