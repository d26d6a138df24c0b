"""The rules of the CUDA table, on the data that the harness ships."""

import pytest

from harness.model.results.lock import Target
from harness.model.results.run import Gpu
from harness.workspace.cuda import read_cuda_table

TABLE = read_cuda_table(None)


@pytest.mark.parametrize(
    ("driver", "ceiling", "cuda", "fits"),
    [
        ("535.104.05", "12.2", "12.6", True),
        ("535.104.05", "12.2", "10.2", True),
        ("535.104.05", "12.2", "13.0", False),
        ("450.80.02", "11.0", "11.8", True),
        ("450.36.06", "11.0", "11.8", False),
        ("418.39", "10.1", "10.2", False),
    ],
)
def test_a_driver_runs_any_build_of_its_major_version(driver, ceiling, cuda, fits):
    gpu = Gpu("card", "GPU-a", driver, ceiling, capability="7.5")
    assert (TABLE.why_unfit(gpu, cuda, {}) is None) == fits


@pytest.mark.parametrize(
    ("torch", "cuda", "capability", "fits"),
    [
        ("2.8.0", "12.6", "6.1", True),
        ("2.8.0", "12.8", "6.1", False),
        ("2.9.1+cu129", "12.9", "5.0", False),
        ("2.10.0", "12.8", "7.0", True),
        ("2.11.0", "12.8", "7.0", False),
        ("2.9.0", "13.0", "7.0", False),
    ],
)
def test_capabilities_belong_to_a_release(torch, cuda, capability, fits):
    gpu = Gpu("card", "GPU-a", "580.65", "13.0", capability)
    assert (TABLE.why_unfit(gpu, cuda, {"torch": torch}) is None) == fits


@pytest.mark.parametrize(("cpu", "build"), [("x86_64", "12.4"), ("aarch64", "cpu")])
def test_the_build_on_pypi_depends_on_the_processor(cpu, build):
    assert TABLE.find("torch", "2.6.0").on_pypi(Target("linux", cpu)) == build


@pytest.mark.parametrize(
    ("version", "exists"), [("3.0.0b1", True), ("3.0.0rc1", True), ("3.0.0", False)]
)
def test_only_the_pre_releases_of_paddle_3_have_cuda_12_3(version, exists):
    assert (TABLE.why_never("paddlepaddle-gpu", version, "12.3") is None) == exists


@pytest.mark.parametrize(
    ("version", "place"),
    [("2.6.1", "/whl/linux/mkl/avx/stable.html"), ("2.6.2", "/packages/stable/cu112")],
)
def test_paddle_moved_its_builds(version, place):
    builds = TABLE.find("paddlepaddle-gpu", version)
    assert builds.fill(builds.index, "11.2", version, "linux").endswith(place)
