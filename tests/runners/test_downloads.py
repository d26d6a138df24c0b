"""Downloads are fetched once and replayed, from servers on loopback."""

import hashlib
import ipaddress
import ssl
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import trustme

from harness.model.case.hosts import Host, as_address, may_connect
from support.needs import RUNNERS, axes_of, need_sandbox

WEIGHTS = bytes(range(256)) * 4096
SCRIPT = """
    import hashlib, http.client, os, urllib.request
    def get(url, method="GET", **headers):
        with urllib.request.urlopen(urllib.request.Request(url, None, headers, method=method)) as r:
            return r.status, r.headers["Content-Length"], r.read()
"""


class Server(ThreadingHTTPServer):
    """`pages` has bytes, or an address to redirect to. `asked` has each request."""

    def __init__(self, authority=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.pages, self.asked = {"/weights": WEIGHTS}, []
        self.host = f"localhost:{self.server_port}"
        self.url = f"http{'s' * bool(authority)}://{self.host}"
        if authority:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            authority.issue_cert("localhost").configure_cert(context)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        self.server.asked.append((self.command, self.path, self.headers["Authorization"]))
        page = self.server.pages.get(self.path)
        is_redirect = isinstance(page, str)
        self.send_response(403 if page is None else 302 if is_redirect else 200)
        self.send_header(
            *(("Location", page) if is_redirect else ("Content-Length", len(page or b"")))
        )
        self.end_headers()
        if isinstance(page, bytes) and self.command == "GET":
            self.wfile.write(page)

    do_HEAD = do_POST = do_GET


@pytest.fixture
def make_server(repro):
    need_sandbox()
    authority, started = trustme.CA(), []

    def make(tls=False):
        if tls:
            trusted = ssl.get_default_verify_paths().cafile
            with open(repro.env.get("SSL_CERT_FILE") or trusted, "rb") as file:
                bundle = repro.write("../ca.pem", file.read() + authority.cert_pem.bytes())
            repro.env["SSL_CERT_FILE"] = str(bundle)
        started.append(Server(authority if tls else None))
        return started[-1]

    yield make
    for server in started:
        server.shutdown()
        server.server_close()


@pytest.fixture
def server(repro, make_server):
    repro.use_own_store()
    return make_server()


def case(repro, code, **keys):
    base = keys.pop("base", {"python": sys.executable})
    repro.case(SCRIPT + "".join(f"    {line}\n" for line in code.split("\n")), base=base, **keys)


@pytest.mark.parametrize("runner", [*RUNNERS, "no sandbox"])
def test_https_is_fetched_once_with_redirects_heads_and_ranges(repro, make_server, runner):
    server = make_server(tls=True)
    server.pages["/model"] = "/weights"
    sha256 = hashlib.sha256(WEIGHTS).hexdigest()
    repro.env["NETRC"] = str(repro.write("../netrc", "machine localhost login me password secret"))
    code = f"""url = "{server.url}"
assert get(url + "/weights", Range="bytes=1-3") == (206, "3", bytes([1, 2, 3]))
assert get(url + "/weights", "HEAD") == (200, "{len(WEIGHTS)}", b"")
assert hashlib.sha256(get(url + "/model", Authorization="x")[2]).hexdigest() == "{sha256}"
direct = http.client.HTTPSConnection("{server.host}")
direct.request("GET", "/weights")
assert len(direct.getresponse().read()) == {len(WEIGHTS)}"""
    options = ["--no-sandbox"] if runner == "no sandbox" else []
    case(repro, code, base={} if options else axes_of(runner), downloads=[server.host], repeat=2)
    cell = repro.run(*options).cell
    assert (cell["verdict"], cell["blocked_hosts"]) == ("pass", []), repro.log(cell)
    assert [one["sha256"] for one in cell["downloads"]] == [None, sha256, None]
    asked = [("GET", "/model", None), ("GET", "/weights", None), ("HEAD", "/weights", None)]
    assert sorted(server.asked) == asked


def test_a_replay_needs_no_network_and_a_change_upstream_is_reported(repro, server):
    case(repro, f"print(get('{server.url}/weights')[1])")
    allowed = ("--allow-download", server.host)
    first = repro.run(*allowed).json
    assert repro.run(*allowed, "--changed").cell["carried_from"] == first["id"]

    server.pages["/weights"] = b"new"
    assert repro.log(repro.run("--replay", first["id"]).cell) == f"{len(WEIGHTS)}\n"
    assert len(server.asked) == 1

    repro("cache", "prune", "--all")
    cell = repro.run(*allowed, "--changed").cell
    assert (cell["carried_from"], repro.log(cell)) == (None, "3\n")
    assert "/weights has changed upstream" in cell["notes"][0]
    cell = repro.run(*allowed, "--replay", first["id"]).cell
    assert cell["verdict"] == "error"
    assert "/weights has changed upstream" in cell["reason"]


def test_what_is_not_allowed_is_an_error_that_names_the_host(repro, server, make_server):
    other = make_server()
    server.pages["/away"] = f"{other.url}/weights"
    repro.env["REPRO_DOWNLOAD_LIMIT"] = "100KB"
    requests = {
        "name": "get('https://models.example.org/a')",
        "redirect": f"get('{server.url}/away')",
        "post": f"get('{server.url}/weights', 'POST')",
        "large": f"get('{server.url}/weights')",
    }
    case(repro, f"eval({requests!r}[os.environ['N']])", matrix=[{"env": {"N": list(requests)}}])
    cells = repro.run("--allow-download", server.host).cells
    assert [cell["verdict"] for cell in cells] == ["error"] * 4
    assert [cell["blocked_hosts"] for cell in cells[:2]] == [["models.example.org"], [other.host]]
    says = ["--allow-download models.example.org", other.host, "only GET and HEAD", "the cap of"]
    assert [text in cell["reason"] for text, cell in zip(says, cells, strict=True)] == [True] * 4
    assert other.asked == []
    assert {method for method, *_ in server.asked} == {"GET"}

    cells = repro.run("env.N=name,large").cells
    assert [cell["blocked_hosts"] for cell in cells] == [["models.example.org"], [server.host]]
    assert [cell["verdict"] for cell in cells] == ["error"] * 2


def test_a_bug_that_shows_in_spite_of_a_blocked_request_still_counts(repro, server):
    case(repro, "try: get('https://updates.example.org')\nexcept OSError: pass\nraise KeyError")
    cell = repro.run().cell
    assert (cell["verdict"], cell["blocked_hosts"]) == ("fail", ["updates.example.org"])


def test_a_recorded_redirect_whose_target_has_expired_is_renewed(repro, server, make_server):
    cdn = make_server()
    server.pages["/model"] = f"{cdn.url}/expired"
    case(repro, f"get('{server.url}/model')", downloads=[server.host])
    assert repro.run().cell["blocked_hosts"] == [cdn.host]
    server.pages["/model"] = f"{cdn.url}/weights"
    assert repro.run("--allow-download", cdn.host).verdicts == ["pass"]


def test_a_name_that_leads_to_this_machine_is_refused(monkeypatch):
    from harness.errors import Refused
    from harness.system import guarded_http
    from harness.system.http import Http
    from harness.system.settings.merged import Access

    server = Server()
    real = guarded_http.socket.getaddrinfo
    answers = iter([[], real("127.0.0.1", server.server_port)])  # it changes after the first look
    monkeypatch.setattr(guarded_http.socket, "getaddrinfo", lambda *_: next(answers))
    monkeypatch.setenv("no_proxy", "*")
    url = f"http://a.example.org:{server.server_port}/weights"
    with pytest.raises(Refused, match=r"private address 127\.0\.0\.1"):
        guarded_http.send(Http(Access()), "GET", url, [Host("a.example.org")])
    assert server.asked == []
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize(
    "address", ["10.0.0.1", "169.254.1.1", "100.64.0.1", "::ffff:10.0.0.1", "fe80::1"]
)
def test_a_private_address_must_be_named_itself(address):
    host, found = Host("a.example.org", 443), as_address(address)
    assert not may_connect(host, found, [host])
    assert may_connect(host, found, [host, Host(str(found))])
    assert may_connect(host, ipaddress.ip_address("203.0.113.1"), [host])


@pytest.mark.parametrize(
    ("typed", "asked", "is_allowed"),
    [
        ("https://A.example.org/", "http://a.example.org:81/x", True),
        ("a.example.org:80", "https://a.example.org/", False),
        ("*.example.org", "https://a.b.example.org/", True),
        ("*.example.org", "https://badexample.org/", False),
        ("example.org", "https://example.org@other.example/", False),
    ],
)
def test_which_hosts_an_entry_allows(typed, asked, is_allowed):
    assert Host.of_url(asked).is_among([Host.parse(typed)]) is is_allowed


@pytest.mark.parametrize("typed", ["*", "*.org", "a.org/models", "a b", "me:word@a.org", "a.org:x"])
def test_what_is_no_host_is_refused(typed):
    with pytest.raises(ValueError, match="is not a host"):
        Host.parse(typed)
