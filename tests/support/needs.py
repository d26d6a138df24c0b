"""What a test needs of the machine.

In CI, which sets REPRO_TESTS_NEED_ALL, a lack fails the test. Elsewhere it skips it and says why.
"""

import os
import shutil
import subprocess
import sys
import tempfile

import pytest
from filelock import FileLock

from harness.errors import Skipped
from harness.runners.docker.client import connect
from harness.runners.wine.installation import find_wine
from harness.system import bubblewrap
from support.project import REPOSITORY

IMAGE = "debian:11"

# The parameters of a test that runs on every runner. See `axes_of`.
RUNNERS = ["local", pytest.param("wine", marks=pytest.mark.wine), "docker"]

# conftest.py sets this before each test.
running_test = None


def need(problem):
    """Stop the test if there is a problem."""
    if not problem:
        return
    if os.environ.get("REPRO_TESTS_NEED_ALL"):
        pytest.fail(problem)
    pytest.skip(problem)


def need_result_of(find):
    try:
        return find()
    except Skipped as error:
        return need(str(error))


def need_program(name):
    path = shutil.which(name)
    if path is None:
        need(f"{name} is not installed")
    return path


def need_sandbox():
    need(bubblewrap.problem())


def need_wine():
    """Also insists on the `wine` marker, so that `-m wine` selects every test that needs Wine."""
    if not running_test.get_closest_marker("wine"):
        pytest.fail("this test needs Wine: mark it, or its parameter, with pytest.mark.wine")
    need_result_of(find_wine)


def need_docker():
    if sys.platform != "linux":
        need("the Docker tests need Linux")
    client = need_result_of(connect)

    # Only one xdist worker makes the image.
    lock = os.path.join(tempfile.gettempdir(), f"repro-tests-image-{os.getuid()}.lock")
    with FileLock(lock):
        if client.images(IMAGE):
            return
        script = REPOSITORY / "scripts/debian11-image.sh"
        made = subprocess.run(["bash", script], capture_output=True, text=True, timeout=900)
        if made.returncode != 0:
            need(f"the image {IMAGE} cannot be had: {made.stderr[-300:]}")


def axes_of(runner):
    """The axes that send a case to this runner."""
    if runner == "wine":
        need_wine()
        return {"platform": "windows", "python": "3.8"}
    if runner == "docker":
        need_docker()
        return {"image": IMAGE}
    assert runner == "local"
    return {}
