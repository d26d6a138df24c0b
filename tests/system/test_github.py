"""Which host gets a token, and what is done about GitHub's errors."""

import pytest

from harness import api
from harness.errors import BadInput
from harness.system.github import _root_and_token
from support.github import GitHub


@pytest.fixture(autouse=True)
def tokens(monkeypatch):
    monkeypatch.delenv("GITHUB_API_URL", raising=False)
    monkeypatch.setenv("GH_TOKEN", "public")
    monkeypatch.setenv("GH_ENTERPRISE_TOKEN", "enterprise")


@pytest.fixture
def server():
    started = GitHub()
    yield started
    started.stop()


@pytest.mark.parametrize(
    ("named", "host", "expected"),
    [
        ("git.corp.invalid", "git.corp.invalid", ("https://git.corp.invalid/api/v3", "enterprise")),
        ("git.corp.invalid", "other.invalid", ("https://other.invalid/api/v3", None)),
        ("own.ghe.com", "own.ghe.com", ("https://api.own.ghe.com", "public")),
        ("own.ghe.com", "other.ghe.com", ("https://api.other.ghe.com", None)),
    ],
)
def test_a_token_goes_only_to_its_host(monkeypatch, named, host, expected):
    monkeypatch.setenv("GH_HOST", named)
    assert _root_and_token(f"https://{host}/o/r/issues/1") == expected


def test_a_servers_fault_and_a_short_rate_limit_are_sat_out(server, monkeypatch):
    monkeypatch.setenv("GITHUB_API_URL", server.root)
    address, _ = server.add_issue("A bug", "")
    server.faults += [(502, {}, {}), (403, {"Retry-After": "0"}, {})]
    assert api.fetch_issue(address)["issue"]["title"] == "A bug"

    server.faults.append((403, {}, {"message": "The issue is locked"}))
    with pytest.raises(BadInput, match="The issue is locked"):
        api.fetch_issue(address)
