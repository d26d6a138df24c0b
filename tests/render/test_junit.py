import xml.etree.ElementTree as ET

from harness.render.junit import junit
from support.results import NASTY, cell, run_of


def test_only_surprises_fail_in_junit():
    cells = (
        cell("fail", python="1"),
        cell("pass", python="2", surprise=True, reason=NASTY),
        cell("skipped", python="3"),
    )
    tests = ET.fromstring(junit(run_of(*cells), lambda _: NASTY.encode() + b"\xff")).findall(
        ".//testcase"
    )
    assert [[part.tag for part in test if part.tag != "system-out"] for test in tests] == [
        [],
        ["failure"],
        ["skipped"],
    ]
    assert "<img src=x" in tests[1].find("failure").get("message")
