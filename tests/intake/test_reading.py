import io
import json
import re
from pathlib import Path

import pytest
from hypothesis import given, strategies as st

import harness
from harness.intake.extract.contents import read
from harness.intake.importer import Importer
from harness.intake.report.blocks.unflatten import unflatten
from harness.intake.report.sources import read_report
from harness.intake.report.text import Report
from harness.intake.scripts.composer import Composer
from harness.workspace.habits import read_habits
from harness.workspace.root import Workspace

REPORTS = sorted((Path(__file__).parent / "reports").glob("*.md"))
# Names that the reports list beside a version, and that are not packages to install from PyPI.
NOT_PACKAGES = {"blas", "jpeg", "yaml", "openssl", "zlib", "version", "cython", "python-abi"}


def imported(data):
    if isinstance(data, str):
        data = data.encode()
    composer = Composer(read(read_report("-", io.BytesIO(data), services=None)), read_habits())
    Importer(composer, None).check_usable("-")
    return Importer(composer, None).first()


def facts(data):
    return {key: value for key, value in imported(data).document().items() if key != "lines"}


@pytest.mark.parametrize("path", REPORTS, ids=lambda path: path.stem)
def test_reports(path, tmp_path):
    truth = json.loads(path.with_suffix(".json").read_text())
    result = imported(path.read_bytes())
    found = result.document()
    assert found["python"] == truth["python"]
    assert found["platform"] == truth["platform"]
    assert found["cuda"] == truth["cuda"]
    assert found["has_script"] == truth["has_script"]
    assert found["packages"].items() >= truth["packages"].items()
    assert not found["packages"].keys() & NOT_PACKAGES

    symptom = dict(found["symptom"])
    true_symptom = truth["symptom"]
    pattern = symptom.pop("message", "")
    message = "/a/b.so: " + true_symptom.pop("message_contains", "")
    assert re.search(pattern, message)
    if "exit_code" in true_symptom:
        true_symptom["exit_code"] %= 2**32  # a case holds it unsigned
    assert symptom == true_symptom

    case = harness.load(Workspace(tmp_path).add_case("new", result.files))
    assert not case.trusted
    assert case.draft != truth["has_script"]
    assert "example.invalid" not in result.files["case.yaml"]


SAVES = {
    "utf-16": lambda text: text.encode("utf-16"),
    "gbk": lambda text: text.encode("gb18030"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "quoted": lambda text: "".join(f"> {line}\n" for line in text.split("\n")).encode(),
    "no-break spaces": lambda text: text.replace(": ", ":\xa0").encode(),
}


@pytest.mark.parametrize("save", SAVES)
@pytest.mark.parametrize(
    "name", ["paddle-summary-env-zh", "pandas-show-versions-repl", "traceback-paths-only-zh"]
)
def test_reports_as_people_save_them(name, save):
    text = REPORTS[0].with_stem(name).read_text("utf-8")
    assert facts(SAVES[save](text)) | {"repairs": ()} == facts(text) | {"repairs": ()}


@pytest.mark.parametrize(
    "name", ["conda-list", "sklearn-show-versions", "torch-collect-env", "ipython-ansi-pip-list"]
)
def test_a_flattened_report_keeps_its_facts(name):
    text = REPORTS[0].with_stem(name).read_text("utf-8")
    whole = facts(text)
    flat = facts(" ".join(text.split()))
    assert flat["python"] == whole["python"]
    assert flat["platform"] == whole["platform"]
    assert flat["cuda"] == whole["cuda"]
    assert flat["packages"] == whole["packages"]
    assert flat["symptom"].get("exception") == whole["symptom"].get("exception")


@pytest.mark.parametrize(
    ("text", "symptom"),
    [
        ("Process finished with exit code -1073741819 (0xC0000005)", {"exit_code": 0xC0000005}),
        ("kernel died, ExitCode: 3221226505", {"exit_code": 0xC0000409}),
        ("exit code 134 (interrupted by signal 6: SIGABRT)", {"signal": "SIGABRT"}),
        ("Illegal instruction (core dumped)", {"signal": "SIGILL"}),
        (" 45%|####  | 9/20 [00:12<00:15,  1.4s/it]Killed", {"signal": "SIGKILL"}),
        ("ValueError: mixed: {'a', 'b'}", {"exception": "ValueError", "message": "mixed:"}),
        ("KeyError：'cart'", {"exception": "KeyError", "message": "'cart'"}),
        (
            "OSError: [WinError 127] 找不到",
            {"exception": "OSError", "message": r"\[WinError 127\]"},
        ),
        (
            "A new warning:\n\na.py:3: FutureWarning: soon",
            {"warning": "FutureWarning", "message": "soon"},
        ),
        ("numpy 1.2.1 程序卡住不动", {"hang": True}),
        (
            'EOFError: Ran out of input\nFile "a.py", line 1, in f\nTypeError: no',
            {"exception": "TypeError", "message": "no"},
        ),
        (
            '  File "a.py", line 1, in f\n    f()\nshop.models.DoesNotExist: gone',
            {"exception": "DoesNotExist", "message": "gone"},
        ),
    ],
)
def test_symptoms(text, symptom):
    assert facts(text)["symptom"] == symptom


def test_the_failing_script_is_chosen_and_debuggers_are_left_out():
    text = """
The sample from the manual:

import numpy as np
np.ones(3)

With my change it fails:

import numpy as np
for size in (-1,):
    import pdb; pdb.set_trace()
    np.ones(size)
Output:
ValueError: negative dimensions are not allowed

Please run this:

import numpy
print(numpy.__version__)
"""
    script = imported(text).files["repro.py"]
    assert script == "import numpy as np\nfor size in (-1,):\n    np.ones(size)\n"


@pytest.mark.parametrize(
    "code",
    [
        "import numpy\nprint(numpy.__version__)",
        "import numpy\nmodel.fit(x)",
        "import numpy\nraise ValueError('bad')",
        "import numpy\ndef go():\n    raise ValueError('bad')\ngo()",
        "```python\nimport numpy\nclass Cart:\nreturn 1\n```",
    ],
)
def test_what_cannot_show_the_bug_is_a_draft(code):
    assert "draft: true" in imported(f"ValueError: bad\n\n{code}\n").files["case.yaml"]


def test_line_breaks_and_indentation_are_restored():
    flat = (
        "import a as b # a note class C: def f(self): return 1 x = b.f(1, 'u v') "
        "y = not x if d else e for i in x: print(i) print(y)"
    )
    assert unflatten(flat) == [
        "import a as b",
        "class C:",
        "    def f(self):",
        "        return 1",
        "x = b.f(1, 'u v')",
        "y = not x if d else e",
        "for i in x:",
        "    print(i)",
        "print(y)",
    ]
    assert unflatten("import a then it dies") is None


@pytest.mark.parametrize(
    ("text", "packages"),
    [
        ("- [ ] numpy 1.25.0\n- [x] numpy 1.26.4", {"numpy": "1.26.4"}),
        ("### Matplotlib Version\n\n3.6.1\n\n### Other\n\n2.0", {"matplotlib": "3.6.1"}),
        ("* Matplotlib version: '3.0.3'", {"matplotlib": "3.0.3"}),
        ("On pandas 2.1.0 it is 3, as it should be. I have pandas 2.2.0.", {"pandas": "2.2.0"}),
        ("Fine on pandas 2.3.3, broken on 3.0.1.", {"pandas": "3.0.1"}),
    ],
)
def test_versions(text, packages):
    assert facts(text)["packages"] == packages


def test_a_notebook():
    error = {
        "output_type": "error",
        "ename": "KeyError",
        "evalue": "'k'",
        "traceback": ["\x1b[0;31mKeyError\x1b[0m: 'k'"],
    }
    cells = [
        {"cell_type": "markdown", "source": ["# Lookup fails"]},
        {"cell_type": "code", "source": ["%matplotlib inline\n", "import six"], "outputs": []},
        {"cell_type": "code", "source": "{}['k']", "outputs": [error]},
        {
            "cell_type": "code",
            "source": "!pip freeze",
            "outputs": [{"output_type": "stream", "text": ["six==1.15.0\n"]}],
        },
    ]
    metadata = {"language_info": {"version": "3.9.1"}}
    found = imported(json.dumps({"nbformat": 4, "cells": cells, "metadata": metadata}))
    assert found.files["repro.py"] == "import six\n{}['k']\n"
    assert found.base.python == "3.9"
    assert found.base.packages == {"six": "1.15.0"}
    assert found.document()["symptom"]["exception"] == "KeyError"


def test_a_saved_issue_that_was_cut_short_is_not_read_as_prose(tmp_path):
    saved = json.dumps({"issue": {"title": "It fails", "body": "six==1.16.0"}})
    path = tmp_path / "issue.json"
    path.write_text(saved[:-1])
    with pytest.raises(harness.BadInput, match=r"issue\.json: .* line 1 column .* github fetch"):
        read_report(str(path), io.BytesIO(), services=None)


PIECES = [line for path in REPORTS for line in path.read_text("utf-8", "replace").split("\n")]


@given(
    st.lists(st.sampled_from(PIECES) | st.text(max_size=12), max_size=25),
    st.sampled_from(["\n", " "]),
)
def test_any_text_gives_a_valid_case_or_a_clear_refusal(tmp_path_factory, lines, glue):
    try:
        files = imported(glue.join(lines)).files
    except harness.BadInput as error:
        assert "repro new" in str(error) or "not a text file" in str(error)
    else:
        workspace = Workspace(tmp_path_factory.mktemp("any"))
        case = harness.load(workspace.add_case("new", files))
        assert not case.trusted


def test_a_lone_carriage_return_ends_a_line():
    """An issue's text or a notebook's can hold one, and Python counts it as a line's end."""
    report = Report("```python\nimport six\rprint(six.__version__)\rsix.b('')\n```")
    assert read(report).blocks[0].text.count("\n") == 3


def test_a_first_line_of_invisible_characters_is_no_title():
    assert read(Report("\u2060" * 8 + "\nsix==1.16.0")).title == "An imported report"


def test_a_test_that_expects_the_bug_lets_it_out():
    code = "import pytest, six\nwith pytest.raises(KeyError):\n    six.b(1)\n"
    script = imported(f"KeyError: 1\n\n```python\n{code}```").files["repro.py"]
    assert script == "import pytest, six\nif True:\n    six.b(1)\n"


@pytest.mark.parametrize(
    ("text", "wrong", "right"),
    [
        ("It is odd:\n\n>>>six.f(1)\n    4", "4", None),
        ("Totals should be exact\n\n>>> six.f(1)\n4", "4", None),
        ("In 1.0:\n\n>>> six.f(1)\n3\n\nSince 1.1 it is so:\n\n>>> six.f(1)\n4", "4", "3"),
        ("This works:\n\n>>> six.f(0)\n0\n\nThis is wrong:\n\n>>> six.f(1)\n4", "4", None),
    ],
)
def test_which_result_is_the_wrong_one(text, wrong, right):
    found = facts(f"{text}\n\nsix==1.16.0")
    assert found["symptom"] == {"prints": f"<< {wrong} >>"}
    assert found["healthy"] == ([{"prints": f"<< {right} >>"}] if right else [])


@pytest.mark.parametrize("words", ["It is broken in 1.4.2", "No totals since v1.4.2"])
def test_in_a_projects_own_tracker_its_import_and_its_name_go_without_saying(words):
    text = f"{words}.\n\n```python\nshop.total([1])\n```\n\n```\nKeyError: 1\n```\n"
    report = read_report("-", io.BytesIO(text.encode()), services=None)
    report.repository = "shop"
    found = Importer(Composer(read(report), read_habits()), None).first()
    assert found.document()["packages"] == {"shop": "1.4.2"}


def test_the_reporters_own_test_is_preferred_to_pytests_echo_of_it():
    own = "def test_total():\n    n = len([1, 2])\n    assert n == 3\n"
    echo = "___ test_total ___\n\n    def test_total():\n        n = len([1, 2])\n"
    failure = ">       assert n == 5\nE       assert 4 == 5\n"
    report = f"It passes on 1.0:\n\n```\n{own}```\n\nError on 1.1:\n\n```\n{echo}{failure}```\n"
    files = imported(report).files
    (script,) = (text for name, text in files.items() if name.endswith(".py"))
    assert "== 3" in script
    assert "== 5" not in script


def test_of_two_usual_helpers_the_one_that_builds_on_the_other_is_the_subject():
    code = "import numpy as np\nimport pandas as pd\npd.Series(np.ones(2)).sum()\n"
    files = imported(f"```python\n{code}```\n\n```\nKeyError: 1\n```\n").files
    assert files["case.yaml"].index("pandas") < files["case.yaml"].index("numpy")
