"""Cells that name a Docker image."""

from urllib.parse import urlsplit

import pytest

from support.needs import axes_of, need_docker


def test_wheels_are_chosen_for_the_images_glibc(repro, index):
    need_docker()
    for glibc in (17, 34):
        index.add("lib", "1.0", f"GLIBC = {glibc}", tag=f"py3-none-manylinux_2_{glibc}_x86_64")
    repro.case(
        "import lib; print(lib.GLIBC)",
        base={"packages": {"lib": "1.0"}},
        matrix=[{"image": "debian:11", "installer": ["uv", "pip"]}],
    )
    assert [repro.log(cell) for cell in repro.run().cells] == ["17\n", "17\n"]


@pytest.mark.slow
def test_system_packages_fix_a_diagnosed_lack(repro):
    script = "import ctypes; ctypes.CDLL('libpopt.so.0')"
    repro.case(script, "a", base=axes_of("docker"), symptom={"exception": "KeyError"})
    repro.case(script, "b", base=axes_of("docker"), system_packages=["libpopt0"])
    bare, fixed = repro.run().cells
    assert "system_packages" in bare["diagnosis"], fixed["reason"]
    assert fixed["verdict"] == "pass"


def test_no_engine_or_no_image_is_skipped(repro, index, tmp_path):
    need_docker()
    registry = urlsplit(index.root).netloc  # on loopback, and it has no images
    repro.case(base={"image": f"{registry}/nothing:1"})
    done = repro.run()
    assert done.code == 3
    assert done.verdicts == ["skipped"]
    assert "cannot be pulled" in done.cell["reason"]

    repro.env["DOCKER_HOST"] = f"unix://{tmp_path}/none.sock"
    assert "no Docker Engine" in repro.run().cell["reason"]
