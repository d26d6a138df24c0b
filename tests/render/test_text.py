import os
import subprocess
import sys
import uuid
import xml.etree.ElementTree as ET
from pathlib import Path

import pytest
import requests.certs
from markdown_it import MarkdownIt

from harness.model.result import CaseSummary, CellResult, Run
from harness.render.junit import junit
from harness.render.markdown import markdown
from harness.render.pivot import view_run
from support.needs import IMAGE, need_docker, need_program

NASTY = "<img src=x onerror=1> | `a` [b](c) **d** @e \x1b[31mred\x1b[0m \x00\x08 ]]> [bold]"


def cell(verdict="pass", **axes):
    fields = {
        key: axes.pop(key)
        for key in ("role", "reason", "surprise", "runner", "block")
        if key in axes
    }
    return CellResult("bug", {"platform": "linux", **axes}, verdict, **fields)


def run_of(*cells, **summary):
    return Run(id="1", cases={"bug": CaseSummary(**{"title": "A bug", **summary})}, cells=cells)


def test_a_table_shows_only_what_varies_pivoted():
    cells = [
        cell("fail" if (a, b) == ("3.9", "2") else "pass", python=a, **{"packages.x": b})
        for a in ("3.8", "3.9")
        for b in "123"
    ]
    (view,) = view_run(run_of(*cells))
    (table,) = view.tables
    assert (view.fixed, table.columns) == ("linux", ("Python 3.8", "Python 3.9"))
    assert [(row.label, [one.verdict for one in row.cells]) for row in table.rows][1] == (
        "x 2",
        ["pass", "fail"],
    )


def test_a_failing_control_is_no_reproduction_and_a_pass_shows_its_limits():
    cells = (cell(runner="wine"), cell("fail", role="control", python="3.9"))
    text = markdown(run_of(*cells, differs_from_report=("no GPU",)))
    assert (
        "not reproduced" in text
        and "pass\\* (Wine)" in text
        and "differs from the report: no GPU" in text
    )
    assert text.index("Controls") < text.index("**fail**")


def test_text_stays_text_in_markdown():
    run = run_of(
        cell("error", reason=NASTY, block=NASTY),
        cell(**{"env.X": NASTY}),
        title=NASTY,
        source="javascript:1",
    )
    page = MarkdownIt("commonmark").enable("table").render(markdown(run))
    assert (
        page.count("<tr>") == 3
        and page.count("<td>") == 8
        and page.count("| `a` [b](c) **d**") == 4
    )
    assert not any(part in page for part in ("<img", "<a ", "<code", "\x1b", "\x00", "@e"))


@pytest.mark.parametrize("failing", [0, 3000])
def test_markdown_fits_a_comment_and_says_what_it_cut(failing):
    cells = [
        cell(
            "fail" if n < failing else "pass",
            reason="r" * 50 * (n < failing),
            **{"env.N": f"value number {n}"},
        )
        for n in range(5000)
    ]
    text = markdown(run_of(*cells, cell("error", reason="look here", surprise=True)))
    assert (
        len(text) < 65_536
        and "look here" in text
        and f"cut to fit: {5000 - failing:,} passing rows" in text
    )


def test_only_surprises_fail_in_junit():
    cells = (
        cell("fail", python="1"),
        cell("pass", python="2", surprise=True, reason=NASTY),
        cell("skipped", python="3"),
    )
    tests = ET.fromstring(junit(run_of(*cells), lambda _: NASTY.encode() + b"\xff")).findall(
        ".//testcase"
    )
    assert [[part.tag for part in test if part.tag != "system-out"] for test in tests] == [
        [],
        ["failure"],
        ["skipped"],
    ]
    assert "<img src=x" in tests[1].find("failure").get("message")


def test_the_terminal_table(repro):
    repro.case(
        f"raise KeyError({NASTY!r})",
        title=NASTY.replace("\x00\x08", ""),
        expect=[{"verdict": "pass"}],
    )
    out = repro("run").out
    assert (
        "\x1b" not in out
        and out.count("[bold]") == 2
        and "! fail" in out
        and "SURPRISE, expected pass" in out
    )
    assert "reproduced: 1 fail; 1 surprise" in repro("list").out


@pytest.fixture
def exported(repro):
    repro.use_real_index()
    script = "from __future__ import annotations\nimport os, jinja2\nassert os.environ['NOTE'] != 'a \"b\" $c'"
    packages = {"jinja2": "3.0.3", "requests": "2.25.1", "idna": "3.3"}
    base = {
        "python": "3.10",
        "as_of": "2022-06-01",
        "packages": packages,
    }  # requests forbids this idna
    repro.case(
        script, base={**base, "env": {"NOTE": 'a "b" $c'}}, symptom={"exception": "AssertionError"}
    )
    assert repro.run().verdicts == ["fail"]
    python = next(repro.store.glob("pythons/3.10.*/bin/python3.10"))
    return lambda kind, *words: (repro("export", "bug", "--format", kind, *words).out, python)


def call(*words, **options):
    return subprocess.run(
        [*map(str, words)], capture_output=True, text=True, timeout=400, **options
    )


@pytest.mark.skipif(os.name == "nt", reason="it looks for the interpreter where Unix has it")
def test_an_exported_script_reproduces_under_uv_run(repro, exported):
    text, python = exported("script")
    done = call(
        sys.executable, "-m", "uv", "run", "-p", python, repro.write("out.py", text.encode())
    )
    assert done.stderr.rstrip().endswith("AssertionError"), done.stderr


@pytest.mark.skipif(os.name == "nt", reason="it looks for the interpreter where Unix has it")
def test_exported_requirements_reproduce_under_pip(repro, exported, tmp_path):
    text, python = exported("requirements")
    call(python, "-m", "venv", tmp_path / "env", check=True)
    call(
        tmp_path / "env/bin/pip",
        "install",
        "--no-deps",
        "--require-hashes",
        "-r",
        repro.write("r.txt", text.encode()),
        check=True,
    )
    done = call(
        tmp_path / "env/bin/python", repro.root / "cases/bug/repro.py", env={"NOTE": 'a "b" $c'}
    )
    assert done.stderr.rstrip().endswith("AssertionError"), done.stderr


@pytest.mark.parametrize("has_image", [True, False])
@pytest.mark.slow
def test_an_exported_dockerfile_reproduces(repro, exported, tmp_path, has_image):
    """The base is Debian 11 with this machine's certificates and, in place of Python's own image, an interpreter."""
    need_docker()
    docker, base, tag = (
        need_program("docker"),
        f"repro-test:{uuid.uuid4().hex}",
        f"repro-test:{uuid.uuid4().hex}",
    )
    context = tmp_path / "context"
    repro.write(
        context / "ca.crt",
        Path(os.environ.get("SSL_CERT_FILE") or requests.certs.where()).read_bytes(),
    )
    recipe = f"FROM {IMAGE}\nCOPY ca.crt /\nENV SSL_CERT_FILE=/ca.crt PIP_CERT=/ca.crt"
    recipe += " CURL_CA_BUNDLE=/ca.crt MAMBA_SSL_VERIFY=/ca.crt\n"
    if not has_image:
        call("cp", "-a", exported("script")[1].parents[1], context / "python", check=True)
        recipe += "COPY python /opt/py\nENV PATH=/opt/py/bin:$PATH\nRUN python -m ensurepip\n"
    repro.write(context / "Dockerfile", recipe)
    try:
        call(docker, "build", "-t", base, context, check=True)
        text, _ = exported("dockerfile", *([f"image={base}"] if has_image else []))
        built = call(
            docker,
            "build",
            "--network",
            "host",
            "--build-arg",
            f"BASE={base}",
            "-t",
            tag,
            "-",
            input=text,
        )
        assert built.returncode == 0, built.stdout + built.stderr
        assert call(docker, "run", "--rm", tag).stderr.rstrip().endswith("AssertionError")
    finally:
        call(docker, "rmi", "-f", tag, base)
