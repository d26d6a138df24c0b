"""An index's pages are fetched seldom, and are never stale."""

import pytest


@pytest.mark.parametrize("as_of", ["2020-06-01", "today"])
def test_a_matrix_does_not_fetch_a_page_for_each_request(repro, index, as_of):
    for name in ("dep", "pip", "setuptools"):
        index.add(name, "1.0")
    for number in range(8):
        index.add("app", f"1.{number}", requires=["dep"])
    repro.case(base={"as_of": as_of}, matrix=[{"packages": {"app": "1.0..1.7"}}])
    assert repro.run("-j", "1").verdicts == ["pass"] * 8
    assert index.requests.count("/simple/dep/") <= 4


def test_kept_pages_hide_no_new_release(repro, index):
    index.add("app", "1.0")
    index.add("app", "2.0", requires=["dep"])
    index.add("app", "3.0", requires=["dep"])
    index.add("dep", "1.0")
    repro.case(base={"as_of": "2020-06-01", "packages": {"app": "2.0"}})
    assert repro.run().versions("dep") == ["1.0"]

    index.add("dep", "2.0")
    today = repro.run("as_of=today", "app=1.0,2.0,3.0", "-j", "1")
    assert today.versions("dep")[1:] == ["2.0", "2.0"]

    repro.run("app=3.0")
    index.add("app", "4.0", day="2021-01-01")
    assert repro.run("app=4.0").versions("app") == ["4.0"]
