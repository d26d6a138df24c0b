"""An explicit conda list, installed by micromamba."""

import re
import shlex
import ssl
import subprocess


def test_micromamba_installs_the_list_and_the_symptom_shows(
    repro, channel, index, conda_program, tmp_path
):
    micromamba = conda_program("micromamba", ">=2")
    channel.add_module("toy", "1.0")
    index.add("app", "1.0", "import toy; raise KeyError(toy.ORIGIN)", requires=["toy"])
    base = {"python": "3.11", "conda": {"toy": "*"}, "packages": {"app": "*"}}
    repro.case("import app", symptom={"exception": "KeyError"}, base=base)
    text = repro("export", "bug", "--format", "conda").out
    listed = repro.write("../explicit.txt", text)
    prefix = tmp_path / "prefix"
    python = prefix / "bin" / "python"

    create = [micromamba, "create", "-y", "-r", tmp_path / "mamba", "-p", prefix, "-f", listed]
    if certificates := ssl.get_default_verify_paths().cafile:  # or it trusts only conda's own
        create += ["--ssl-verify", certificates]
    assert repro.call(*create).code == 0
    _, *pip = shlex.split(re.search(r"in that environment: (.*)", text)[1])
    assert repro.call(python, *pip, "-i", index.url).code == 0
    script = repro.root / "cases/bug/repro.py"
    ran = subprocess.run([python, script], capture_output=True, text=True)

    assert ran.stderr.endswith("KeyError: 'conda'\n")
    assert "Use --format conda" in repro("export", "bug").err
