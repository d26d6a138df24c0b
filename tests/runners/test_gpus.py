"""Giving cells their GPUs. A script stands in for nvidia-smi."""

import itertools
import os
import subprocess
from collections import defaultdict

import pytest

from support.needs import need_program

# A CUDA driver that reports an active context on any device.
DRIVER = b"""
int cuDevicePrimaryCtxGetState(int device, unsigned *flags, int *active) {
    *active = 1;
    return 0;
}
"""


@pytest.mark.parametrize(
    ("card", "reason"),
    [({"ceiling": "10.2"}, "up to 10.2"), ({"capability": "12.0"}, "capability 12.0")],
)
def test_an_unfit_gpu_is_skipped_before_any_download(repro, index, gpu, card, reason):
    gpu(**card)
    repro.case(base={"cuda": "11.8", "packages": {"torch": "2.1.0"}})
    cell = repro.run().cell
    assert cell["verdict"] == "skipped"
    assert reason in cell["reason"]
    assert index.requests == []


def test_each_cell_has_its_own_gpu_and_cannot_pass_on_the_cpu(repro, gpu):
    gpu()
    script = """
        import os, time
        print(time.time(), os.environ['CUDA_VISIBLE_DEVICES'] or 'none')
        time.sleep(0.5)
        print(time.time())
    """
    repro.case(script, matrix=[{"cuda": "11.8", "env": {"N": ["1", "2", "3"]}}, {}])
    *cuda_cells, plain = repro.run("-j", "4").cells
    assert plain["verdict"] == "pass"
    assert "none" in repro.log(plain)

    uses_by_card = defaultdict(list)
    for cell in cuda_cells:
        assert cell["verdict"] == "error"
        assert "without using its GPU" in cell["reason"]
        start, card, end = repro.log(cell).split()
        assert cell["gpu"]["uuid"] == card
        uses_by_card[card].append((float(start), float(end)))

    for uses in uses_by_card.values():
        for (_, end), (next_start, _) in itertools.pairwise(sorted(uses)):
            assert end <= next_start


def test_a_script_with_a_context_on_its_gpu_passes(repro, gpu):
    gpu()
    script = """
        import sys, types
        sys.modules['torch'] = types.SimpleNamespace(version=types.SimpleNamespace(cuda='11.8'))
    """
    repro.case(script, base={"cuda": "11.8", "env": {"LD_LIBRARY_PATH": "."}})
    library = repro.root / "cases/bug/libcuda.so.1"
    compile_driver = [need_program("gcc"), "-shared", "-xc", "-", "-o", library]
    subprocess.run(compile_driver, input=DRIVER, check=True)
    cell = repro.run().cell
    assert cell["verdict"] == "pass"
    assert cell["gpu"]["driver"] == "525.1"
    assert cell["gpu"]["cuda_runtime"] == "11.8"


def test_a_gpu_cell_sees_the_hosts_toolkit_and_no_other_folder(repro, gpu):
    gpu()
    toolkit = repro.write("cuda-11.8/libcudnn.so.8", "").parent
    other = repro.write("other/libother.so", "").parent
    link = repro.root / "cuda"
    link.symlink_to(toolkit)
    repro.env["LD_LIBRARY_PATH"] = f"{other}::{link}"
    script = """
        import os
        for folder in os.environ.get('LD_LIBRARY_PATH', '').split(':'):
            print(folder and os.listdir(folder))
    """
    repro.case(script, matrix=[{"cuda": "11.8"}, {}])
    with_gpu, without = repro.run().cells
    assert repro.log(with_gpu) == "['libcudnn.so.8']\n"
    assert repro.log(without) == "\n"


def test_a_toolkit_that_paddle_cannot_load_is_diagnosed(repro, gpu):
    gpu()
    message = "The third-party dynamic library (libcudnn.so) that Paddle depends on is missing"
    script = f"raise RuntimeError({message!r})"
    repro.case(script, base={"cuda": "11.8"}, symptom={"exception": "KeyError"})
    assert "Paddle cannot load libcudnn.so" in repro.run().cell["diagnosis"]


@pytest.mark.skipif(os.path.exists("/dev/nvidia-uvm"), reason="this host has the device already")
def test_the_unified_memory_device_is_made_outside_the_sandbox(repro, gpu):
    gpu()
    calls = repro.root / "calls"
    repro.put_on_path("nvidia-modprobe", f'#!/bin/sh\necho "$@" >> "{calls}"')
    repro.case(base={"cuda": "11.8"})
    repro.run()
    assert "--unified-memory" in calls.read_text()
