"""A report is read as GitHub shows it, and its code runs as it was written."""

import io

import pytest

from harness.intake.extract.contents import read
from harness.intake.importer import Importer
from harness.intake.report.github import REPLY_MARK, as_report
from harness.intake.report.sources import read_report
from harness.intake.scripts.composer import Composer
from harness.workspace.habits import read_habits

ERROR = "\n```\nKeyError: 'tea'\n```\n"


def imported(text):
    report = read_report("-", io.BytesIO(text.encode()), services=None)
    return Importer(Composer(read(report), read_habits()), None).first()


@pytest.mark.parametrize("margin", ["", "> "])
def test_fenced_code_is_untouched(margin):
    code = 'import numpy\ntext = """&lt;b&gt; \\x1b[31m <!-- x -->  \n'
    code += '> quoted\n%time\n"""\nnumpy.f(text)\n'
    fence = "".join(margin + line for line in f"```python\n{code}```\n".splitlines(keepends=True))
    assert imported(fence + ERROR).experiment.code == code


def test_comments_are_not_there():
    hidden = (
        "<!-- For example:\n\nnumpy 1.0.0\n\n```python\nimport numpy\nnumpy.hidden()\n```\n-->\n"
    )
    shown = (
        "Version <!-- like numpy 1.1.0 --> numpy 1.26.4\n```python\nimport numpy\nnumpy.f()\n```"
    )
    found = imported(hidden + shown + ERROR)
    assert found.reading.packages == {"numpy": "1.26.4"}
    assert "hidden" not in "".join(block.text for block in found.reading.blocks)
    assert found.document()["lines"]["packages.numpy"] == 10


@pytest.mark.parametrize(
    ("words", "hangs"), [("I am stuck.", False), ("The call gets stuck.", True)]
)
def test_a_reporter_who_is_stuck_reports_no_hang(words, hangs):
    assert bool(imported(f"{words}\n```python\nimport numpy\n```").experiment.symptom) is hangs


def test_our_own_reply_is_not_read_even_if_the_reporter_posted_it():
    issue = {"title": "A bug", "body": "It fails", "user": {"login": "me"}}
    comment = {"body": f"{REPLY_MARK}\n\nnumpy 9.9.9", "user": {"login": "me"}}
    assert "numpy" not in as_report("", issue, [comment]).original


def test_another_python_and_an_attachment_are_named():
    link = "[data](https://example.invalid/user-attachments/files/12/data.zip)"
    found = imported(f"On PyPy 7.3. {link}\n```python\nimport numpy\n```{ERROR}")
    assert found.differs[:2] == [
        "CPython, where the report names PyPy",
        "without the attachment data.zip, which was not fetched",
    ]
    assert imported(f"numpy-2.1.0-cp313-cp313t-linux.whl{ERROR}").reading.value("python") == "3.13t"


def test_a_clean_exit_stages_no_crash():
    script = "```python\nimport sys, numpy\nnumpy.f()\nsys.exit(0)\n```\nSegmentation fault"
    assert imported(script).experiment.flaw is None
