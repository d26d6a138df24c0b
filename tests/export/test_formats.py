"""Each export reproduces its bug under the tool that it is written for."""

import os
import subprocess
import sys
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


@pytest.mark.parametrize("has_image", [True, False])
@pytest.mark.slow
def test_an_exported_dockerfile_reproduces(repro, exported, tmp_path, has_image):
    """The base is Debian 11 with this machine's certificates.

    Where it stands in for Python's own image, it also gets an interpreter.
    """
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
