import pytest


@pytest.fixture
def stack(index):
    """Releases 1.0 to 1.7 of `app`, of `deep`, which it imports, and of `idle`, which it does not.

    On the day of `app`'s releases, the newest `deep` is 1.2.
    """
    for number in range(8):
        version = f"1.{number}"
        deep_day = "2020-01-01" if number <= 2 else "2021-01-01"
        index.add("app", version, "import deep", requires=["deep", "idle"], day="2020-02-01")
        index.add("deep", version, day=deep_day)
        index.add("idle", version)
