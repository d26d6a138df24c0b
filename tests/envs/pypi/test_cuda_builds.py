"""Choosing a CUDA build, against loopback indexes laid out like the makers'."""

import pytest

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
def makers(repro, index, make_index):
    """PyPI and three makers' indexes, with a table that points at them. Gives torch's index."""
    index.add("torch", "2.1.0")
    index.add("torchvision", "0.16.0", requires=["torch==2.1.0"])
    index.add("paddlepaddle", "2.6.2")
    index.add("paddlepaddle-gpu", "2.6.2")
    index.add("dep", "1.0")

    torch = make_index()
    torch.is_json = False
    for tag in ("cu118", "cpu"):
        torch.add("torch", f"2.1.0+{tag}", requires=["dep"])
    torch.add("torchvision", "0.16.0+cu118", requires=["torch==2.1.0"])
    torch.add("dep", "9.0")

    paddle_2 = make_index()
    paddle_2.add("paddlepaddle-gpu", "2.6.2.post112")

    paddle_3 = make_index()
    paddle_3.is_json = False
    paddle_3.add("paddlepaddle-gpu", "3.0.0")

    table = TABLE.format(torch=torch.url, flat=f"{paddle_2.root}/stable.html", three=paddle_3.url)
    repro.write("cuda.yaml", table)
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
    assert cell["installed"] == {"torch": "2.1.0"}
    assert "out of reach" in cell["notes"][0]


def test_a_pair_that_never_existed(repro):
    repro.case(base={"cuda": "10.2", "packages": {"torch": "2.1.0"}})
    cell = repro.run().cell
    assert cell["verdict"] == "unbuildable"
    assert "it has CUDA 11.8, 12.1" in cell["reason"]
    assert "1.12" in cell["reason"]


def test_a_pinned_pre_release_is_not_taken_for_its_final_release(repro, index, makers):
    index.add("paddlepaddle", "3.0.0b1")
    index.add("paddlepaddle", "3.0.0")
    repro.case(base={"cuda": "cpu", "packages": {"paddlepaddle": "3.0.0b1"}})
    assert repro.run().cell["installed"] == {"paddlepaddle": "3.0.0b1"}


def test_a_pin_of_another_build_gives_way_with_a_note(repro, makers):
    repro.case(base={"cuda": "cpu", "packages": {"torch": "2.1.0+cu118"}})
    cell = repro.run().cell
    assert cell["installed"]["torch"] == "2.1.0+cpu"
    assert "not 2.1.0+cu118" in cell["notes"][0]
