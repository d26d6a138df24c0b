"""The user's own uv and pip settings mean here what they mean to those tools."""

import ssl
import subprocess
import sys

import pytest

from support.index import make_wheel
from support.needs import need_program


@pytest.mark.parametrize("where", ["PIP_INDEX_URL", "pip.conf", "uv.toml", "PIP_FIND_LINKS"])
def test_the_users_own_index_settings(repro, index, make_index, where):
    index.add("app", "1.0")
    del repro.env["UV_DEFAULT_INDEX"], repro.env["UV_NO_CONFIG"]
    repro.env["UV_EXCLUDE_NEWER"] = "2000-01-01"  # no index setting, so it must not count
    if where == "pip.conf":
        repro.env["PIP_CONFIG_FILE"] = str(
            repro.write("pip.conf", f"[global]\nindex-url = {index.url}")
        )
    elif where == "uv.toml":
        repro.write("uv.toml", f"[[index]]\nurl = '{index.url}'\ndefault = true")
    else:
        repro.env |= (
            {"PIP_INDEX_URL": index.url}
            if where == "PIP_INDEX_URL"
            else {"PIP_INDEX_URL": make_index().url, where: f"{index.root}/stable.html"}
        )
    repro.case("import app", base={"packages": {"app": "1.0"}})
    cell = repro.run().cell
    assert cell["verdict"] == "pass", cell["reason"]


@pytest.mark.parametrize(
    ("settings", "version"),
    [
        ({"UV_INDEX": "{url}"}, "1.0"),
        ({"UV_INDEX": "in.house={url}", "UV_INDEX_STRATEGY": "unsafe-best-match"}, "9.0"),
        ({"PIP_EXTRA_INDEX_URL": "{url}"}, "9.0"),
    ],
)
def test_an_index_of_uvs_hides_a_namesake_and_one_of_pips_does_not(
    repro, index, make_index, settings, version
):
    (private := make_index()).add("inhouse", "1.0")
    index.add("inhouse", "9.0")
    repro.env |= {name: value.format(url=private.url) for name, value in settings.items()}
    repro.case(matrix=[{"packages": {"inhouse": ["*", "latest"]}}])
    assert [cell["installed"].get("inhouse") for cell in repro.run().cells] == [version] * 2


def test_a_path_in_uvs_settings_starts_from_their_folder(repro):
    filename, data = make_wheel("app", "1.0", f"# {repro.root.parent.name}")
    repro.write(f"conf/wheels/{filename}", data)
    repro.env["UV_CONFIG_FILE"] = str(repro.write("conf/uv.toml", "find-links = ['wheels']"))
    repro.case("import app", base={"packages": {"app": "1.0"}})
    assert repro.run().verdicts == ["pass"]


@pytest.mark.parametrize("password", ["right", "r[ght", "密码"])
def test_credentials_in_an_address_come_before_netrc(repro, make_index, password):
    (private := make_index(login=f"me:{password}")).add("app", "1.0")
    repro.env["NETRC"] = str(repro.write("netrc", "machine 127.0.0.1 login me password wrong"))
    repro.env["UV_DEFAULT_INDEX"] = private.url.replace("://", f"://me:{password}@")
    repro.case("import app", base={"packages": {"app": "1.0"}})
    assert repro.run().verdicts == ["pass"]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("[index]\nurl = 'x'", "uv.toml"),
        ("index-url = ['x']", "index-url"),
        ("pip = true", "pip"),
        ("[[index]]\nurl = ''", "not the address of an index"),
        ("[pip]\nfind-links = 'x'", "find-links"),
        ("index-strategy = 'best'", "unsafe-best-match"),
    ],
)
def test_bad_settings_are_named(repro, text, said):
    repro.env["UV_CONFIG_FILE"] = str(repro.write("uv.toml", text))
    repro.case()
    done = repro("run")
    assert done.code == 2 and said in done.err


def test_an_index_of_a_later_api_is_not_guessed_at(repro, index):
    index.add("app", "1.0")
    index.api_version = "2.0"
    repro.case(base={"packages": {"app": "1.0"}})
    cell = repro.run().cell
    assert cell["transient"] and "version 2.0 of the index API" in cell["reason"]


@pytest.fixture
def signed(tmp_path, make_index):
    """An index whose certificate comes from a company's own authority, and the file of that authority."""
    new = [need_program("openssl"), "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "2"]
    own = ["-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"]
    for words in (
        [
            "-subj",
            "/CN=authority",
            "-keyout",
            "ca.key",
            "-out",
            "ca.pem",
            "-addext",
            "keyUsage=keyCertSign",
        ],
        [
            "-subj",
            "/CN=index",
            "-keyout",
            "index.key",
            "-out",
            "index.pem",
            "-CA",
            "ca.pem",
            "-CAkey",
            "ca.key",
            *own,
        ],
    ):
        subprocess.run([*new, *words], cwd=tmp_path, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "index.pem", tmp_path / "index.key")
    (index := make_index(tls=context)).add("app", "1.0")
    return index, tmp_path / "ca.pem"


@pytest.mark.parametrize(
    "how", ["pip.conf cert", "pip.conf trusted-host", "uv.toml", "SSL_CERT_FILE", None]
)
def test_a_companys_own_certificate(repro, signed, how):
    index, authority = signed
    repro.case(base={"python": sys.executable, "packages": {"app": "1.0"}})
    repro.env = {name: value for name, value in repro.env.items() if not name.startswith("SSL_")}
    repro.env["UV_DEFAULT_INDEX"] = index.url
    if how == "uv.toml":
        repro.env["UV_CONFIG_FILE"] = str(
            repro.write("uv.toml", "allow-insecure-host = ['127.0.0.1']")
        )
    elif how == "SSL_CERT_FILE":
        repro.env[how] = str(authority)
    elif how:
        setting = f"cert = {authority}" if "cert" in how else "trusted-host = 127.0.0.1"
        repro.env["PIP_CONFIG_FILE"] = str(repro.write("pip.conf", f"[global]\n{setting}"))
    done = repro.run()
    assert done.verdicts == ["pass" if how else "unbuildable"], done.cell["reason"]
    assert "Warning" not in done.err and (how or "SSL_CERT_FILE" in done.cell["reason"])
