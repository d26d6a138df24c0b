"""CUDA builds, against loopback indexes laid out like the makers'. A script stands in for nvidia-smi."""

import itertools
import os
import subprocess

import pytest

from support.needs import need_program

SMI = """#!/bin/sh
case "$1" in
  "") echo "| NVIDIA-SMI 525.1   Driver Version: 525.1   CUDA Version: {ceiling} |" ;;
  *) echo "GPU-aaaa, Test card, 525.1, {capability}"; echo "GPU-bbbb, Test card, 525.1, {capability}" ;;
esac
"""
TABLE = """
frameworks:
  - packages: [torch, torchvision]
    index: {torch}
    cpu_index: {torch}
    version: "{{version}}+{{tag}}"
    releases: [{{versions: "==2.1.*", cuda: [11.8, 12.1], pypi: {{linux: 12.1}}}}]
  - packages: [paddlepaddle-gpu]
    cpu_package: paddlepaddle
    index: {flat}
    version: "{{version}}.post{{digits}}"
    releases: [{{versions: "==2.6.*", cuda: [11.2, 11.8], pypi: {{linux: 11.8}}}}]
  - packages: [paddlepaddle-gpu]
    cpu_package: paddlepaddle
    index: {three}
    releases: [{{versions: "==3.0.*", cuda: [11.8]}}]
"""


@pytest.fixture
def gpu(repro, tmp_path):
    if os.name != "posix":
        pytest.skip("the stand-in for nvidia-smi is a shell script")

    def install(ceiling="12.4", capability="8.6"):
        repro.write(
            tmp_path / "bin" / "nvidia-smi", SMI.format(ceiling=ceiling, capability=capability)
        ).chmod(0o755)
        repro.env["PATH"] = f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}"

    return install


@pytest.fixture
def makers(repro, index, make_index):
    torch, flat, three = make_index(), make_index(), make_index()
    torch.is_json = three.is_json = False
    for name, version in {
        "torch": "2.1.0",
        "paddlepaddle": "2.6.2",
        "paddlepaddle-gpu": "2.6.2",
        "dep": "1.0",
    }.items():
        index.add(name, version)
    index.add("torchvision", "0.16.0", requires=["torch==2.1.0"])
    for tag in ("cu118", "cpu"):
        torch.add("torch", f"2.1.0+{tag}", requires=["dep"])
    torch.add("torchvision", "0.16.0+cu118", requires=["torch==2.1.0"])
    torch.add("dep", "9.0")
    flat.add("paddlepaddle-gpu", "2.6.2.post112")
    three.add("paddlepaddle-gpu", "3.0.0")
    repro.write(
        "cuda.yaml", TABLE.format(torch=torch.url, flat=f"{flat.root}/stable.html", three=three.url)
    )
    return torch


def test_each_cuda_version_selects_its_build(repro, makers, gpu):
    gpu()
    blocks = [
        {"packages": {"torch": "2.1.0", "torchvision": "0.16.0"}, "cuda": "11.8"},
        {"packages": {"torch": "2.1.0"}, "cuda": ["12.1", "cpu"]},
        {"packages": {"paddlepaddle": "2.6.2"}, "cuda": ["11.2", "11.8", "cpu"]},
        {"packages": {"paddlepaddle": "3.0.0"}, "cuda": "11.8"},
    ]
    repro.case("raise KeyError", matrix=blocks)
    cells = repro.run().cells
    assert [cell["installed"] for cell in cells] == [
        {"dep": "1.0", "torch": "2.1.0+cu118", "torchvision": "0.16.0+cu118"},
        {"torch": "2.1.0"},
        {"dep": "1.0", "torch": "2.1.0+cpu"},
        {"paddlepaddle-gpu": "2.6.2.post112"},
        {"paddlepaddle-gpu": "2.6.2"},
        {"paddlepaddle": "2.6.2"},
        {"paddlepaddle-gpu": "3.0.0"},
    ], [cell["reason"] for cell in cells]
    assert {cell["verdict"] for cell in cells} == {"fail"}


def test_cpu_falls_back_to_pypi_and_says_so(repro, makers):
    makers.stop()
    repro.case(base={"cuda": "cpu", "packages": {"torch": "2.1.0"}})
    cell = repro.run().cell
    assert cell["installed"] == {"torch": "2.1.0"} and "out of reach" in cell["notes"][0]


def test_a_pair_that_never_existed(repro):
    repro.case(base={"cuda": "10.2", "packages": {"torch": "2.1.0"}})
    cell = repro.run().cell
    assert (
        cell["verdict"] == "unbuildable"
        and "it has CUDA 11.8, 12.1" in cell["reason"]
        and "1.12" in cell["reason"]
    )


@pytest.mark.parametrize(
    ("card", "reason"),
    [({"ceiling": "11.4"}, "up to 11.4"), ({"capability": "12.0"}, "capability 12.0")],
)
def test_an_unfit_gpu_is_skipped_before_any_download(repro, index, gpu, card, reason):
    gpu(**card)
    repro.case(base={"cuda": "11.8", "packages": {"torch": "2.1.0"}})
    cell = repro.run().cell
    assert cell["verdict"] == "skipped" and reason in cell["reason"] and index.requests == []


def test_each_cell_has_its_own_gpu_and_cannot_pass_on_the_cpu(repro, gpu):
    gpu()
    script = "import os, time\nprint(time.time(), os.environ['CUDA_VISIBLE_DEVICES'] or 'none')\n"
    script += "time.sleep(0.5); print(time.time())"
    repro.case(script, matrix=[{"cuda": "11.8", "env": {"N": ["1", "2", "3"]}}, {}])
    *cuda, plain = repro.run("-j", "4").cells
    assert plain["verdict"] == "pass" and "none" in repro.log(plain)
    assert all(
        cell["verdict"] == "error" and "without using its GPU" in cell["reason"] for cell in cuda
    )
    uses = sorted(
        (card, float(start), float(end))
        for start, card, end in (repro.log(cell).split() for cell in cuda)
    )
    assert all(a[0] != b[0] or a[2] <= b[1] for a, b in itertools.pairwise(uses))
    assert [cell["gpu"]["uuid"] for cell in cuda] == [repro.log(cell).split()[1] for cell in cuda]


def test_a_script_with_a_context_on_its_gpu_passes(repro, gpu):
    gpu()
    script = "import sys, types\nsys.modules['torch'] = types.SimpleNamespace(version=types.SimpleNamespace(cuda='11.8'))"
    repro.case(script, base={"cuda": "11.8", "env": {"LD_LIBRARY_PATH": "."}})
    driver = b"int cuDevicePrimaryCtxGetState(int d, unsigned *f, int *active) { *active = 1; return 0; }"
    subprocess.run(
        [need_program("gcc"), "-shared", "-xc", "-", "-o", repro.root / "cases/bug/libcuda.so.1"],
        input=driver,
        check=True,
    )
    cell = repro.run().cell
    assert (cell["verdict"], cell["gpu"]["driver"], cell["gpu"]["cuda_runtime"]) == (
        "pass",
        "525.1",
        "11.8",
    )
