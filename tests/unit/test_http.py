"""A private certificate authority and a proxy, over real sockets."""

import sys
from urllib.parse import urlsplit

import pytest
import requests.adapters
from werkzeug.wrappers import Response

from bellpull.config import ConfigError
from bellpull.http import Http, OutcomeUnknown, Unavailable, new_session
from bellpull_cli.hosting import hosted
from tests.stack.certificates import Authority
from tests.stack.proxy import PASSWORD, proxying

HELLO = Response("hello")


@pytest.fixture
def call(monkeypatch):
    def call(url, method="GET", **variables):
        for name in ("CA_FILE", "PROXY", "NO_PROXY"):
            monkeypatch.setenv(f"BELLPULL_{name}", str(variables.get(name, "")))
        with new_session() as session:
            return Http(session).call(method, url, 10).body

    return call


@pytest.fixture
def private(tmp_path):
    """A server's address, and its authority's file."""
    authority, file = Authority(), tmp_path / "company.pem"
    file.write_bytes(authority.pem)
    with authority.hosting(HELLO) as url:
        yield url, file


@pytest.fixture
def proxy():
    with proxying() as proxy:
        yield proxy


def test_a_private_authority_is_trusted_only_when_named(call, private):
    url, file = private
    assert call(url, CA_FILE=file) == b"hello"
    with pytest.raises(Unavailable, match="certificate is not trusted") as caught:
        call(url, "POST")
    assert not isinstance(caught.value, OutcomeUnknown), "nothing was sent, so a trigger may be repeated"


def test_a_bare_name_is_a_file_of_the_configuration_layer(call, private, tmp_path, monkeypatch):
    url, file = private
    (tmp_path / "bellpull_config").mkdir()
    file.rename(tmp_path / "bellpull_config" / file.name)
    monkeypatch.syspath_prepend(tmp_path)
    try:
        assert call(url, CA_FILE=file.name) == b"hello"
    finally:
        sys.modules.pop("bellpull_config", None)


def test_the_public_authorities_stay_trusted(call, private, tmp_path, monkeypatch):
    public, bundle = Authority(), tmp_path / "public.pem"
    bundle.write_bytes(public.pem)
    monkeypatch.setattr(requests.adapters, "DEFAULT_CA_BUNDLE_PATH", str(bundle))
    with public.hosting(HELLO) as url:
        assert call(url, CA_FILE=private[1]) == b"hello"


def test_the_host_s_name_is_still_checked(call, tmp_path):
    authority, file = Authority(), tmp_path / "company.pem"
    file.write_bytes(authority.pem)
    with authority.hosting(HELLO, "another.example") as url, pytest.raises(Unavailable, match="mismatch"):
        call(url, CA_FILE=file)


def test_a_bad_authority_file_is_named(call, private):
    url, file = private
    file.write_text("not PEM")
    for path in (file, file.with_name("absent.pem")):
        with pytest.raises(ConfigError, match=path.name):
            call(url, CA_FILE=path)


def test_http_and_https_go_through_the_proxy_whatever_no_proxy_says(call, private, proxy, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "*")
    secure, file = private
    with hosted(HELLO) as plain:
        assert call(plain, PROXY=proxy.url) == call(secure, PROXY=proxy.url, CA_FILE=file) == b"hello"
    assert proxy.seen == [("GET", urlsplit(plain).port), ("CONNECT", urlsplit(secure).port)]


@pytest.mark.parametrize(
    ("host", "listed", "direct"),
    [
        ("127.0.0.1", "other.example, 127.0.0.1", True),
        ("127.0.0.1", "127.0.0.0/8", True),
        ("127.0.0.1", "10.0.0.0/8", False),
        ("127.0.0.1", "*", True),
        ("localhost", ".LocalHost", True),
        ("localhost", "localhost:{port}", True),
        ("localhost", "localhost:1", False),
        ("localhost", "host,", False),
    ],
)
def test_listed_hosts_are_reached_directly(call, proxy, host, listed, direct):
    with hosted(HELLO) as url:
        port = urlsplit(url).port
        assert call(f"http://{host}:{port}", PROXY=proxy.url, NO_PROXY=listed.format(port=port)) == b"hello"
    assert (proxy.seen == []) == direct


def test_the_usual_proxy_variables_are_ignored(call, proxy, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", proxy.url)
    with hosted(HELLO) as url:
        call(url)
    assert proxy.seen == []


def test_a_proxy_that_refuses_or_is_down_sent_nothing_and_its_password_is_not_shown(call, private):
    with proxying() as proxy, pytest.raises(Unavailable, match="the proxy answered 407") as refused:
        call(private[0], "POST", PROXY=proxy.url.replace("bot:", "other:"))
    with pytest.raises(Unavailable, match="at the proxy") as down:
        call(private[0], "POST", PROXY=proxy.url)
    for error in (refused.value, down.value):
        assert not isinstance(error, OutcomeUnknown)
        assert PASSWORD not in str(error)


def test_a_proxy_that_hangs_up_may_have_passed_the_request_on(call, proxy):
    proxy.hangs_up = True
    with hosted(HELLO) as url, pytest.raises(OutcomeUnknown):
        call(url, "POST", PROXY=proxy.url)
