"""Which tests a change adds or edits."""

import pytest

from harness.workflows.compare.changed_tests import changed_tests

OLD = """
SIZES = [1]
@pytest.fixture
def cart(): return 1
@pytest.mark.parametrize("size", SIZES)
def test_sizes(size): pass
def test_cart(cart): pass
class TestTill:
    limit = 1
    def test_limit(self): assert self.limit
    def test_other(self): pass
"""


@pytest.mark.parametrize(
    ("old", "new", "changed"),
    [
        ("SIZES = [1]", "# a comment\nSIZES = [ 1 ]", []),
        ("SIZES = [1]", "SIZES = [1, 2]", ["test_sizes"]),
        ("return 1", "return 2", ["test_cart"]),
        ("limit = 1", "limit = 2", ["TestTill::test_limit"]),
        ("def test_other", "def test_new", ["TestTill::test_new"]),
    ],
)
def test_a_test_has_changed_with_what_it_uses(old, new, changed):
    before = {"tests/test_a.py": OLD.encode()}
    after = {"tests/test_a.py": OLD.replace(old, new).encode(), "shop.py": b"def test_x(): pass"}
    assert changed_tests(before, after) == [f"tests/test_a.py::{name}" for name in changed]
