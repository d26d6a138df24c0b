"""A package whose release 1.1 has a bug, for whoever writes the script."""

import pytest

from support.needs import need_sandbox

SHOP = """
def total(prices): return sum(prices) + (VERSION == "1.1")
def find(item):
    if VERSION == "1.1": raise KeyError("no shelf holds this item")
"""


@pytest.fixture(autouse=True)
def releases(index):
    need_sandbox()
    for number, day in enumerate(["2025-01-01", "2025-03-01", "2025-06-01"]):
        index.add("shop", f"1.{number}", SHOP, day=day)
