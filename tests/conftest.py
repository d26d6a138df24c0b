"""The fixtures that several folders share, and the rules for the `fast` and `wine` markers."""

import os
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from support import needs
from support.channel import Channel
from support.cluster import Cluster
from support.github import GitHub
from support.index import Index
from support.project import Project
from support.shop import Shop

settings.register_profile("quick", derandomize=True, max_examples=150, deadline=None, database=None)
settings.load_profile("quick")

# Without arguments it prints its banner; with any, it answers the query for two cards.
NVIDIA_SMI = """#!/bin/sh
if [ -z "$1" ]; then
  echo "| NVIDIA-SMI 525.1   Driver Version: 525.1   CUDA Version: {ceiling} |"
else
  echo "GPU-aaaa, Test card, 525.1, {capability}"
  echo "GPU-bbbb, Test card, 525.1, {capability}"
fi
"""


@pytest.hookimpl(tryfirst=True)  # before `-m` selects by marker
def pytest_collection_modifyitems(items):
    """Mark as `fast` every test that does not start the harness.

    A test that starts it needs a `Project`, and so the `store` fixture. Such a test may carry the
    marker itself, if it names `python: sys.executable` and uses only the loopback index.
    """
    for item in items:
        starts_the_harness = "store" in item.fixturenames
        is_heavy = item.get_closest_marker("slow") or item.get_closest_marker("wine")
        if not starts_the_harness and not is_heavy:
            item.add_marker(pytest.mark.fast)


@pytest.hookimpl(tryfirst=True)  # before any fixture, since one may call `need_wine`
def pytest_runtest_setup(item):
    needs.running_test = item


@pytest.fixture(scope="session")
def store(tmp_path_factory):
    """One store for all tests, so that each interpreter is fetched once.

    Set REPRO_TEST_CACHE to keep it between runs.
    """
    kept = os.environ.get("REPRO_TEST_CACHE")
    if kept:
        return Path(kept)
    base = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        base = base.parent  # each worker has a folder of its own inside the run's
    return base / "store"


@pytest.fixture
def make_index():
    """A function that starts a package index on loopback."""
    started = []

    def make(**options):
        index = Index(**options)
        started.append(index)
        return index

    yield make
    for index in started:
        index.stop()


@pytest.fixture
def index(make_index):
    """The index that stands in for PyPI."""
    return make_index()


@pytest.fixture
def channel(make_index, repro):
    """A conda channel, which the user's settings list before conda-forge."""
    made = Channel(make_index())
    repro.env["CONDARC"] = str(repro.write("../condarc", f"channels: ['{made.url}']"))
    return made


@pytest.fixture
def github(repro):
    """A stand-in for GitHub, which the harness is told to use."""
    server = GitHub()
    repro.env["GITHUB_API_URL"] = server.root
    yield server
    server.stop()


@pytest.fixture
def cluster(repro, tmp_path):
    pytest.importorskip("distributed")
    cluster = Cluster(repro, tmp_path)
    yield cluster
    cluster.stop()


@pytest.fixture
def conda_program(repro):
    """A function that fetches a program from conda-forge, so that the machine need not have it."""

    def fetch(name, want="*"):
        repro.case(name="tool", base={"python": "3.11", "conda": {name: want}})
        return repro.store / "envs" / repro.run("tool").cell["lock"] / "bin" / name

    return fetch


@pytest.fixture
def shop(repro, index):
    """The workspace as a project's own clone, whose releases 1.0 to 1.3 are on the index."""
    return Shop(repro, index)


@pytest.fixture
def repro(tmp_path, store, index):
    """An empty workspace, at a path with a space and Chinese in it."""
    return Project(tmp_path / "work space 工作", store, index.url)


@pytest.fixture
def isolated(repro, index):
    """A workspace with one passing case, and a store that the test is free to damage."""
    repro.use_own_store()
    index.add("app", "1.0", requires=["dep"])
    index.add("dep", "1.0", "ANSWER = 42")
    repro.case(
        "import app, dep; assert dep.ANSWER == 42",
        base={"python": sys.executable, "packages": {"app": "1.0"}},
    )
    return repro


@pytest.fixture
def dated(index):
    """The index, with releases of `app` and its dependencies over two years."""
    index.add("app", "1.0", day="2020-03-01", requires=["dep", "more; extra == 'all'"])
    index.add("app", "2.0", day="2021-03-01", requires=["dep>=2"])
    index.add("app", "3.0rc1", day="2021-06-01")
    index.add("more", "1.0")
    index.add("dep", "1.0", day="2020-01-01")
    index.add("dep", "1.1", day="2020-03-02")
    index.add("dep", "1.2", day="2020-03-03")
    index.add("dep", "2.0", day="2021-01-01")
    index.add("dep", "2.1", day="2021-02-01", yanked=True)
    return index


@pytest.fixture
def gpu(repro):
    """A function that gives the machine two GPUs, through a stand-in for nvidia-smi."""
    if os.name != "posix":
        pytest.skip("the stand-in for nvidia-smi is a shell script")

    def install(ceiling="12.4", capability="8.6"):
        repro.put_on_path("nvidia-smi", NVIDIA_SMI.format(ceiling=ceiling, capability=capability))

    return install
