"""Each export reproduces its bug under the tool that it is written for."""

import os
import re
import subprocess
import sys
import textwrap
import uuid
from pathlib import Path

import pytest
import requests.certs

from support.needs import IMAGE, need_docker, need_program


@pytest.fixture
def exported(repro):
    repro.use_real_index()
    script = (
        "from __future__ import annotations\nimport os, jinja2\n"
        "assert os.environ['NOTE'] != 'a \"b\" $c'"
    )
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


@pytest.fixture
def docker():
    need_docker()
    return need_program("docker")


@pytest.fixture
def make_base(repro, docker, tmp_path):
    """A function that builds Debian 11 with this machine's certificates.

    Where it stands in for Python's own image, it is also given an interpreter.
    """
    base = f"repro-test:{uuid.uuid4().hex}"
    context = tmp_path / "context"

    def make(python=None):
        certificates = Path(os.environ.get("SSL_CERT_FILE") or requests.certs.where())
        repro.write(context / "ca.crt", certificates.read_bytes())
        recipe = f"FROM {IMAGE}\nCOPY ca.crt /\nENV SSL_CERT_FILE=/ca.crt PIP_CERT=/ca.crt"
        recipe += " CURL_CA_BUNDLE=/ca.crt MAMBA_SSL_VERIFY=/ca.crt\n"
        if python:
            call("cp", "-a", python.parents[1], context / "python", check=True)
            recipe += "COPY python /opt/py\nENV PATH=/opt/py/bin:$PATH\nRUN python -m ensurepip\n"
        repro.write(context / "Dockerfile", recipe)
        call(docker, "build", "-t", base, context, check=True)
        return base

    yield make
    call(docker, "rmi", "-f", base)


def build_and_run(docker, dockerfile, base):
    """Runs the image with the options that the Dockerfile's header gives."""
    tag = f"repro-test:{uuid.uuid4().hex}"
    options = re.search(r"docker run (.*) repro$", dockerfile, re.MULTILINE)[1].split()
    build = ["build", "--network", "host", "--build-arg", f"BASE={base}", "-t", tag, "-"]
    try:
        built = call(docker, *build, input=dockerfile)
        assert built.returncode == 0, built.stdout + built.stderr
        return call(docker, "run", *options, tag)
    finally:
        call(docker, "rmi", "-f", tag)


@pytest.mark.parametrize("has_image", [True, False])
@pytest.mark.slow
def test_an_exported_dockerfile_reproduces(exported, docker, make_base, has_image):
    if has_image:
        base = make_base()
        text, _ = exported("dockerfile", f"image={base}")
    else:
        text, python = exported("dockerfile")
        base = make_base(python)
    assert build_and_run(docker, text, base).stderr.rstrip().endswith("AssertionError")


@pytest.mark.slow
def test_a_dockerfile_has_the_cells_script_folder_locale_and_zone(repro, docker, make_base):
    script = """
        import locale, os, time
        print(locale.setlocale(locale.LC_ALL, ""), time.strftime("%z"), ascii("中文字符串"))
        print(os.listdir("out"), os.readlink("link"), open("link", "rb").read())
        print(oct(os.stat("data/in.csv").st_mode))
    """
    variables = {"LANG": "zh_CN.GBK", "LC_TIME": "de_DE", "TZ": "Asia/Shanghai"}
    repro.use_real_index()
    repro.case(command=["sh", "-c", "false"], base={"python": "3.10", "env": variables})
    repro.write("cases/bug/control.py", textwrap.dedent(script).encode("utf-16"))
    data = repro.write("cases/bug/data/in.csv", b"\xe9")
    data.chmod(0o444)
    (data.parents[1] / "link").symlink_to("data/in.csv")
    (data.parents[1] / "out").mkdir()
    cell = repro.run("bug", "script=control.py").cell
    assert cell["verdict"] == "pass", cell["reason"]

    text = repro("export", "bug", "script=control.py", "--format", "dockerfile").out
    base = make_base(next(repro.store.glob("pythons/3.10.*/bin/python3.10")))
    assert build_and_run(docker, text, base).stdout == repro.log(cell)


def test_a_dockerfile_says_how_to_cap_the_memory(repro):
    repro.case(memory="1GB", symptom={"memory_over": "500MB"}, base={"platform": "linux"})
    text = repro("export", "bug", "--format", "dockerfile").out
    assert re.search(r"docker run .* --memory=(\d{10}) --memory-swap=\1 repro", text)
