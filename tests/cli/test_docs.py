"""The docs are current, and their commands work as written."""

import os
import re
import runpy
import shlex
import shutil

import pytest

from support.needs import need_sandbox
from support.project import REPOSITORY

pytestmark = pytest.mark.skipif(
    os.name == "nt", reason="they look for programs where Unix has them"
)

# [the cases](docs/cases.md#keys)
LOCAL_LINK = re.compile(r"\]\((?!http)(?P<path>[^)#]+)")


def commands_in(page):
    commands = []
    for block in blocks_in(page, "sh"):
        for line in block.splitlines():
            commands.append(shlex.split(line, comments=True))
    return commands


def blocks_in(page, language):
    """The text of a page's fenced code blocks in one language."""
    text = (REPOSITORY / page).read_text("utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


@pytest.mark.slow
def test_the_ten_minute_path(repro):
    need_sandbox()
    repro.use_real_index()
    repro.write("docs/example-report.md", (REPOSITORY / "docs/example-report.md").read_bytes())
    done = [repro(*words[1:]) for words in commands_in("docs/ten-minutes.md")]
    assert [one.code for one in done] == [0] * 6, [one.err for one in done]
    (shown,) = blocks_in("docs/ten-minutes.md", "text")
    assert shown in done[0].out
    assert "soft_unicode" in done[1].out
    assert "1 fail, 1 pass" in done[2].out
    assert "pip install" in done[3].out
    assert "It depends on markupsafe" in (repro.root / "reply.md").read_text("utf-8")


@pytest.mark.slow
def test_the_readmes_commands(repro):
    """Its two nox commands are what .ci/run runs."""
    repro.use_real_index()
    shutil.copytree(REPOSITORY / "cases", repro.root / "cases")
    commands = commands_in("README.md")
    ci = (REPOSITORY / ".ci/run").read_text()
    assert [" ".join(words[4:]) for words in commands[:2]] == [
        "nox -s setup repro -- case=sklearn_conflict",
        "nox -s setup tests",
    ]
    assert "nox -s setup tests" in ci
    assert "repro -- case=sklearn_conflict" in ci
    own_commands = [words[1:] for words in commands if words[0] == "repro"]
    assert [repro(*words).code for words in own_commands] == [0] * 3


def test_the_readmes_case_is_the_real_one():
    (shown,) = blocks_in("README.md", "yaml")
    assert shown in (REPOSITORY / "cases/pillow-version-constant/case.yaml").read_text("utf-8")


def test_the_reference_is_current_and_the_links_lead_somewhere():
    generator = runpy.run_path(str(REPOSITORY / "scripts/generate_docs.py"))
    for name, generated in generator["pages"]().items():
        committed = (REPOSITORY / "docs" / name).read_text("utf-8")
        assert committed == generated, "run scripts/generate_docs.py"

    for page in (*REPOSITORY.glob("*.md"), *REPOSITORY.glob("docs/*.md")):
        for link in LOCAL_LINK.findall(page.read_text("utf-8")):
            assert (page.parent / link).exists(), f"{page.name} links to {link}"
