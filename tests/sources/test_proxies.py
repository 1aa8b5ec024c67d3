"""One rule for proxies and certificates."""

import os
import ssl
import subprocess

import pytest

from callgate import Agent, UsageError, mcp_tools, openapi_tools
from callgate._util.proxies import certificates, proxy_for
from tests.sources.conftest import document


@pytest.fixture(autouse=True)
def no_proxies(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


def post(url):
    tools = openapi_tools(document({"/a": {"post": {}}}), base_url=url)
    return Agent(tools).call("post_a", {}, approve=lambda call: True)


@pytest.mark.parametrize(
    ("no_proxy", "url", "exempt"),
    [
        ("shop.test", "https://api.shop.test", True),
        (".shop.test", "https://api.shop.test", True),
        ("*.shop.test", "https://api.shop.test", True),
        ("a, SHOP.test", "http://shop.test:81", True),
        ("shop.test:443", "https://shop.test", True),
        ("a,*", "https://shop.test", True),
        ("10.0.0.0/8", "http://10.1.2.3:8000", True),
        ("::1", "http://[::1]:8000", True),
        ("[::1]:8000", "http://[::1]:8000", True),
        ("shop.test", "https://myshop.test", False),
        ("shop.test:8000", "https://shop.test", False),
        ("10.0.0.0/8", "http://11.1.2.3", False),
    ],
)
def test_no_proxy(monkeypatch, no_proxy, url, exempt):
    monkeypatch.setenv("ALL_PROXY", "127.0.0.1:1")
    monkeypatch.setenv("NO_PROXY", no_proxy)
    assert proxy_for(url) == (None if exempt else "http://127.0.0.1:1")


@pytest.mark.parametrize("variable", ["http_proxy", "HTTP_PROXY", "all_proxy"])
def test_an_api_is_reached_by_the_proxy_unless_it_is_exempt(monkeypatch, api, other_host, variable):
    monkeypatch.setenv(variable, other_host.url.removeprefix("http://"))
    post(api.url)
    assert (api.targets, other_host.targets) == ([], [f"{api.url}/a"])
    monkeypatch.setenv("no_proxy", api.url.removeprefix("http://"))
    post(api.url)
    assert api.targets == ["/a"]


@pytest.mark.parametrize(("scheme", "words"), [("socks5", "HTTP proxy"), ("http", "HTTP 501")])
def test_a_write_that_a_proxy_stops_is_known_to_have_failed(monkeypatch, api, scheme, words):
    monkeypatch.setenv("all_proxy", api.url.replace("http", scheme))
    made = post("https://127.0.0.1:1")
    assert (made.outcome, words in made.result) == ("error", True)


def test_an_mcp_server_is_reached_by_the_same_rule(monkeypatch, api, other_host):
    monkeypatch.setenv("all_proxy", other_host.url.removeprefix("http://"))
    for no_proxy, host, target in [
        ("", other_host, f"{api.url}/mcp"),
        ("127.0.0.0/8", api, "/mcp"),
    ]:
        monkeypatch.setenv("no_proxy", no_proxy)
        with pytest.raises(UsageError):
            mcp_tools(f"{api.url}/mcp")
        assert set(host.targets) == {target}


def test_certificates_do_not_come_from_python_s_default(monkeypatch, api, tmp_path):
    """That default is empty in python.org's macOS build. aiohttp reads it once, on import."""
    key, certificate = tmp_path / "key", tmp_path / "certificate"
    request = (
        "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=a -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run(
        [*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True
    )
    secure = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    secure.load_cert_chain(certificate, key)
    api.socket = secure.wrap_socket(api.socket, server_side=True)
    url = api.url.replace("http", "https")
    assert "certificate" in post(url).result
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    certificates.cache_clear()
    try:
        assert post(url).outcome == "ok"
    finally:
        certificates.cache_clear()
