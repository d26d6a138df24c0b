import codecs
import json
import os

import jsonschema
import pytest
import yaml

import harness
from harness.model.results.run import Attempt, Raised
from harness.workspace.cases.schema import json_schema
from support.project import REPOSITORY

CLEAN = """\
title: 导入之后崩溃
base:
  platform: windows
  python: 3.10
  as_of: 2021-08-10
  packages: {scikit-learn: 0.24.2, numpy: 1.20}
  env: {FLAG: no}
matrix:
  - name: as reported
  - name: other
    python: [3.8, 3.9]
    packages: {numpy: [null, 1.21.1]}
  - name: again
exclude:
  - {python: 3.9, packages: {numpy: null}}
"""


@pytest.fixture
def write(tmp_path):
    def write(content, script=b""):
        folder = tmp_path / "cases" / "bug"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "case.yaml").write_bytes(
            content if isinstance(content, bytes) else content.encode()
        )
        (folder / "repro.py").write_bytes(script)
        return tmp_path

    return write


def planned(root, *words, **options):
    return [cell.axes for cell in harness.plan("bug", *words, root=root, **options)]


def test_values_stay_text_and_equal_cells_run_once(write):
    cells = planned(write(CLEAN))
    assert [(axes["python"], axes.get("packages.numpy")) for axes in cells] == [
        ("3.10", "1.20"),
        ("3.8", None),
        ("3.8", "1.21.1"),
        ("3.9", "1.21.1"),
    ]
    assert cells[0]["env.FLAG"] == "no"


@pytest.mark.parametrize(
    "saved",
    [
        codecs.BOM_UTF8 + CLEAN.encode(),
        CLEAN.encode("utf-16"),
        CLEAN.encode("utf-16-be"),
        CLEAN.encode("gbk"),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n    ", "\n\t\t")
        .replace("\n  - ", "\n\t-\t")
        .replace("\n  ", "\n\t")
        .encode(),
        CLEAN.replace("windows", "Win32")
        .replace("3.10", "py310")
        .replace("scikit-learn: ", "Scikit_Learn: v")
        .encode(),
        CLEAN.replace("2021-08-10", "2021/8/10").encode(),
    ],
    ids=["bom", "utf-16", "utf-16-be", "gbk", "crlf", "tabs", "spellings", "date"],
)
def test_files_as_people_save_them(write, saved):
    clean = planned(write(CLEAN))
    assert planned(write(saved)) == clean
    assert harness.load("bug", root=write(saved)).title == "导入之后崩溃"


@pytest.mark.parametrize("name", ["keyerror", "KeyError.", "ＫｅｙＥｒｒｏｒ"])
def test_an_exceptions_name_as_people_type_it(write, name):
    (symptom,) = harness.load(
        "bug", root=write(f"title: t\nsymptom: {{exception: {name}}}")
    ).symptoms
    assert symptom.matches(Attempt(exit_code=1, exception=Raised("KeyError", "")), ())


@pytest.mark.parametrize("encoding", ["utf-16", "gbk", "utf-8-sig"])
def test_scripts_as_people_save_them(write, encoding):
    source = harness.load(
        "bug", root=write("title: t", "word = '中文'\r\n".encode(encoding))
    ).contents["repro.py"]
    exec(source, found := {})
    assert found["word"] == "中文"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("title: t\nsymptons: {hang: true}", ["case.yaml:2", "Did you mean 'symptom'"]),
        ("title: t\nbase:\n  pyhton: 3.8", ["case.yaml:3", "Did you mean 'python'"]),
        ("title: t\nbase: {platform: windos}", ["case.yaml:2", "Did you mean 'windows'"]),
        ("title: t\n\ntimeout: soon", ["case.yaml:3", "a number"]),
        ("title: t\nsymptom:\n  message: '('", ["case.yaml:3", "bad regular expression"]),
        ("title: t\nrepeat: 1\nrepeat: 2", ["case.yaml:3", "duplicate key 'repeat'"]),
        ("title: t\nscript: rpro.py", ["case.yaml:2", "Did you mean 'repro.py'"]),
        ("title: t\nscript: ../other.py", ["case.yaml:2", "outside"]),
        ("title: t\nexpect: [{verdict: fial}]", ["case.yaml:2", "Did you mean 'fail'"]),
        ("title: t\ntrusted: false\nbase: {packages: {x: /etc}}", ["case.yaml:3", "untrusted"]),
        ("title: t\nsystem_packages: ['a; id']", ["case.yaml:2", "system package"]),
        ("source: x", ["case.yaml:1", "'title' is missing"]),
        ("title: t\nbase:\n\tpython: 3.8\n  cuda: cpu", ["case.yaml:4", "tabs and spaces"]),
        ("title: [", ["case.yaml:1", "not YAML"]),
        ("title: t\nnotes: " + "x" * 2**20, ["limit of 1 MB"]),
        ("title: t\nnotes: " + "[" * 50 + "]" * 50, ["20 levels"]),
        (
            "a0: &a0 [x]\n"
            + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12)),
            ["200,000 values"],
        ),
        (
            "title: t\nmatrix: [{env: {" + ",".join(f"V{n}: [1, 2]" for n in range(30)) + "}}]",
            ["the limit is 200,000"],
        ),
    ],
    ids=lambda value: value[-1] if isinstance(value, list) else "",
)
def test_bad_input_names_the_place_and_the_fix(write, text, said):
    with pytest.raises(harness.BadInput) as error:
        planned(write(text))
    assert all(part in str(error.value) for part in said), error.value


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege on Windows")
def test_a_link_cannot_lead_out(write, tmp_path):
    (write("title: t") / "cases" / "bug" / "key").symlink_to(tmp_path / "secret")
    with pytest.raises(harness.BadInput, match="leads outside"):
        planned(tmp_path)


def test_axes_on_the_command_line(write):
    root = write(CLEAN)
    assert [axes["packages.numpy"] for axes in planned(root, "numpy=1.0,1.1")] == ["1.0", "1.1"]
    assert [axes["packages.numpy"] for axes in planned(root, "numpy=>=1.0,<2")] == [">=1.0,<2"]
    assert [axes["python"] for axes in planned(root, "python=3.9..3.11")] == ["3.9", "3.10", "3.11"]
    assert [axes["python"] for axes in planned(root, only=["numpy=1.21.1"])] == ["3.8", "3.9"]
    with pytest.raises(harness.BadInput, match="Did you mean 'python'"):
        planned(root, "pyhton=3.8")


def test_latest_frees_what_the_cell_only_inherits(write):
    (axes,) = planned(write(CLEAN), "subject=latest")
    assert axes["packages.scikit-learn"] == "latest"
    assert axes["packages.numpy"] == "*"
    assert axes.get("as_of") is None


def test_a_named_matrix_replaces_the_cases_own(write):
    root = write(CLEAN)
    (root / "matrices").mkdir()
    (root / "matrices" / "wide.yaml").write_text(
        "matrix: [{python: [3.11, 3.12]}, {platform: linux}]"
    )
    cells = planned(root, "matrix=wide", "numpy=2.0")
    assert [(axes["platform"], axes["python"], axes["packages.numpy"]) for axes in cells] == [
        ("windows", "3.11", "2.0"),
        ("windows", "3.12", "2.0"),
        ("linux", "3.10", "2.0"),
    ]


@pytest.mark.parametrize(
    ("kind", "pattern"), [("case", "cases/*/case.yaml"), ("matrix", "matrices/*.yaml")]
)
def test_the_committed_schema_is_current_and_fits_our_files(kind, pattern):
    schema = json.loads((REPOSITORY / "docs" / f"{kind}.schema.json").read_text())
    assert schema == json_schema(kind), "run scripts/generate_docs.py"
    for path in REPOSITORY.glob(pattern):
        jsonschema.validate(
            json.loads(json.dumps(yaml.safe_load(path.read_text("utf-8")), default=str)), schema
        )
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"title": "t", "matrx": []}, schema)
