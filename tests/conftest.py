import os
from pathlib import Path

import pytest
from hypothesis import settings

from support.index import Index
from support.project import Project

settings.register_profile("quick", derandomize=True, max_examples=150, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def store(tmp_path_factory):
    """One store for all tests, so that each interpreter is fetched once. REPRO_TEST_CACHE keeps it between runs."""
    base = tmp_path_factory.getbasetemp()
    return Path(
        os.environ.get("REPRO_TEST_CACHE")
        or (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "store"
    )


@pytest.fixture
def make_index():
    made = []

    def make(**options):
        made.append(Index(**options))
        return made[-1]

    yield make
    for index in made:
        index.stop()


@pytest.fixture
def index(make_index):
    return make_index()


@pytest.fixture
def repro(tmp_path, store, index):
    return Project(tmp_path / "work space 工作", store, index.url)
