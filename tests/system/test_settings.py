"""The user's own uv and pip settings mean here what they mean to those tools."""

import ssl
import sys

import pytest

from support.index import make_wheel
from support.tls import make_certificate


@pytest.fixture
def signed(tmp_path, make_index):
    """An index whose certificate a company's own authority signed, and that authority's file."""
    authority, authority_key = make_certificate(
        tmp_path, "authority", "-addext", "keyUsage=keyCertSign"
    )
    signing = ["-CA", authority, "-CAkey", authority_key]
    address = ["-addext", "subjectAltName=IP:127.0.0.1"]
    no_authority = ["-addext", "basicConstraints=CA:FALSE"]
    certificate, key = make_certificate(tmp_path, "index", *signing, *address, *no_authority)

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    index = make_index(tls=context)
    index.add("app", "1.0")
    return index, authority


def use_pip_conf(repro, setting):
    path = repro.write("pip.conf", f"[global]\n{setting}")
    repro.env["PIP_CONFIG_FILE"] = str(path)


@pytest.mark.parametrize("where", ["PIP_INDEX_URL", "pip.conf", "uv.toml", "PIP_FIND_LINKS"])
def test_the_users_own_index_settings(repro, index, make_index, where):
    index.add("app", "1.0")
    del repro.env["UV_DEFAULT_INDEX"]
    del repro.env["UV_NO_CONFIG"]
    repro.env["UV_EXCLUDE_NEWER"] = "2000-01-01"  # no index setting, so it must not count
    if where == "pip.conf":
        use_pip_conf(repro, f"index-url = {index.url}")
    elif where == "uv.toml":
        repro.write("uv.toml", f"[[index]]\nurl = '{index.url}'\ndefault = true")
    elif where == "PIP_INDEX_URL":
        repro.env["PIP_INDEX_URL"] = index.url
    else:
        repro.env["PIP_INDEX_URL"] = make_index().url
        repro.env["PIP_FIND_LINKS"] = f"{index.root}/stable.html"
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
    private = make_index()
    private.add("inhouse", "1.0")
    index.add("inhouse", "9.0")
    repro.env |= {name: value.format(url=private.url) for name, value in settings.items()}
    repro.case(matrix=[{"packages": {"inhouse": ["*", "latest"]}}])
    assert repro.run().versions("inhouse") == [version, version]


def test_a_path_in_uvs_settings_starts_from_their_folder(repro):
    filename, data = make_wheel("app", "1.0", f"# {repro.root.parent.name}")
    repro.write(f"conf/wheels/{filename}", data)
    repro.env["UV_CONFIG_FILE"] = str(repro.write("conf/uv.toml", "find-links = ['wheels']"))
    repro.case("import app", base={"packages": {"app": "1.0"}})
    assert repro.run().verdicts == ["pass"]


@pytest.mark.parametrize("password", ["right", "r[ght", "密码"])
def test_credentials_in_an_address_come_before_netrc(repro, make_index, password):
    private = make_index(login=f"me:{password}")
    private.add("app", "1.0")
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
    assert done.code == 2
    assert said in done.err


@pytest.mark.parametrize(
    "how", ["pip.conf cert", "pip.conf trusted-host", "uv.toml", "SSL_CERT_FILE", None]
)
def test_a_companys_own_certificate(repro, signed, how):
    index, authority = signed
    repro.case(base={"python": sys.executable, "packages": {"app": "1.0"}})
    repro.env = {name: value for name, value in repro.env.items() if not name.startswith("SSL_")}
    repro.env["UV_DEFAULT_INDEX"] = index.url
    if how == "pip.conf cert":
        use_pip_conf(repro, f"cert = {authority}")
    elif how == "pip.conf trusted-host":
        use_pip_conf(repro, "trusted-host = 127.0.0.1")
    elif how == "uv.toml":
        path = repro.write("uv.toml", "allow-insecure-host = ['127.0.0.1']")
        repro.env["UV_CONFIG_FILE"] = str(path)
    elif how == "SSL_CERT_FILE":
        repro.env["SSL_CERT_FILE"] = str(authority)

    done = repro.run()
    assert "Warning" not in done.err
    if how is None:
        assert done.verdicts == ["unbuildable"]
        assert "SSL_CERT_FILE" in done.cell["reason"]
    else:
        assert done.verdicts == ["pass"], done.cell["reason"]
