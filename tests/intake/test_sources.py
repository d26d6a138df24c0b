import gzip
import io
import json

import pytest

from harness.api.assembly import Assembly
from harness.errors import BadInput
from harness.intake.report.sources import read_report

REPORT = "导入之后崩溃，请帮忙看一下这个问题\nKeyError: 'größe'\n" * 4


def text_of(data):
    with Assembly() as services:
        return read_report("-", io.BytesIO(data), services).original


@pytest.mark.parametrize("stray", [b"\xff", b"\x81", b"caf\xe9 ", "错误".encode("gbk")])
def test_stray_bytes_from_a_console_leave_the_rest_intact(stray):
    text = text_of(REPORT.encode() + stray + b"\n" + REPORT.encode())
    assert text.startswith(REPORT)
    assert text.endswith(REPORT)


@pytest.mark.parametrize(
    "data",
    [bytes(64), bytes(range(1, 256)) * 9, gzip.compress(REPORT.encode(), mtime=0)],
    ids=["zeros", "no zero", "gzip"],
)
def test_a_binary_file_is_refused(data):
    with pytest.raises(BadInput, match="stdin: this is not a text file"):
        text_of(data)


@pytest.mark.parametrize(
    "rest",
    [
        {"createdAt": "2024-02-03T04:05:06Z", "comments": []},
        {"created_at": "2024-02-03T04:05:06Z", "comments": 2},
    ],
    ids=["gh", "the API"],
)
def test_an_issue_saved_as_json_is_read_as_an_issue(rest):
    data = json.dumps({"title": "It breaks", "body": "one\ntwo", **rest}).encode()
    with Assembly() as services:
        report = read_report("-", io.BytesIO(data), services)
    assert (report.title, report.day) == ("It breaks", "2024-02-03")
    assert "one\ntwo" in report.original
