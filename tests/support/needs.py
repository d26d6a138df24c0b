"""What a test needs of the machine. In CI a lack fails the test; elsewhere it skips it, and says why."""

import os
import shutil
import subprocess
import sys
import tempfile

import pytest
from filelock import FileLock

from harness.runners import images, wine
from harness.system import bubblewrap

IMAGE = "debian:11"


def need(problem):
    if problem:
        (pytest.fail if os.environ.get("REPRO_TESTS_NEED_ALL") else pytest.skip)(problem)


def need_program(name):
    need(None if shutil.which(name) else f"{name} is not installed")
    return shutil.which(name)


def need_sandbox():
    need(bubblewrap.problem())


def need_wine():
    need(wine.problem())


def need_docker():
    need(images.problem() if sys.platform == "linux" else "the Docker tests need Linux")
    with FileLock(os.path.join(tempfile.gettempdir(), f"repro-tests-image-{os.getuid()}.lock")):
        if not images.client().images(IMAGE):
            script = os.path.join(
                os.path.dirname(__file__), "..", "..", "scripts", "debian11-image.sh"
            )
            made = subprocess.run(["bash", script], capture_output=True, text=True, timeout=900)
            need(made.returncode and f"the image {IMAGE} cannot be had: {made.stderr[-300:]}")


def axes_of(runner):
    """The base that sends a case to this runner."""
    {"local": lambda: None, "wine": need_wine, "docker": need_docker}[runner]()
    return {
        "local": {},
        "wine": {"platform": "windows", "python": "3.8"},
        "docker": {"image": IMAGE},
    }[runner]


RUNNERS = ["local", "wine", "docker"]
