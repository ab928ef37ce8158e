"""The HTTP layer under the GitHub and Jenkins clients.

It limits the time and size of each response, never retries by itself, and sorts errors by what the caller
should do next.
"""

import json
import os
import re
import ssl
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from ipaddress import ip_address, ip_network
from typing import Any, TypeVar
from urllib.parse import urlsplit

import requests
from pydantic import BaseModel, ValidationError
from requests.adapters import HTTPAdapter
from urllib3.exceptions import ConnectTimeoutError, HTTPError, ProxyError, SSLError
from urllib3.util.ssl_ import create_urllib3_context

from bellpull import config_file

MAX_RESPONSE_BYTES = 20_000_000
_BODY_SECONDS = 10

Model = TypeVar("Model", bound=BaseModel)


class ServiceError(Exception):
    """A call to GitHub or Jenkins failed. The error's text never holds a credential."""


class Unavailable(ServiceError):
    """The call had no effect, unless this is an `OutcomeUnknown`. Try again, though not before `until`."""

    def __init__(self, message: str, until: float = 0) -> None:
        super().__init__(message)
        self.until = until


class OutcomeUnknown(Unavailable):
    """There was no usable response. If the call was a write, it may have taken effect, or may do so later."""


class Rejected(ServiceError):
    """The service refused the call, and will do so again until someone changes something."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class Http:
    """Sends requests, and turns a network failure into a `ServiceError`. The caller judges the status."""

    def __init__(self, session: requests.Session) -> None:
        self._session = session

    @contextmanager
    def open(self, method: str, url: str, timeout: float, **arguments: Any) -> Iterator["Response"]:
        """Sends a request, and yields the response with its body unread.

        Redirects are left to the caller, who alone knows where credentials may go.
        """
        try:
            with self._session.request(
                method, url, timeout=timeout, allow_redirects=False, stream=True, **arguments
            ) as response:
                yield Response(response)
        except (requests.RequestException, HTTPError) as error:
            reason = getattr(error.args[0], "reason", None) if error.args else None
            if why := _why_unsent(reason):
                raise Unavailable(f"{method} {url}: {why}") from None
            raise OutcomeUnknown(f"{method} {url}: {type(reason or error).__name__}") from None

    def call(self, method: str, url: str, timeout: float, **arguments: Any) -> "Response":
        """Sends a request, and returns the response with its whole body in `body`."""
        with self.open(method, url, timeout, **arguments) as response:
            response.body = response.read(MAX_RESPONSE_BYTES)
            return response


def _why_unsent(reason: object) -> str | None:
    """Returns why the request was never sent, or None if it may have been."""
    # A refused connection and a failed look-up are `ConnectTimeoutError`s too.
    if isinstance(reason, ConnectTimeoutError):
        return type(reason).__name__
    if isinstance(reason, SSLError) and isinstance(cause := reason.args[0], ssl.SSLCertVerificationError):
        return f"the certificate is not trusted ({cause.verify_message})"
    # urllib3 also blames the proxy for a connection that drops after the request was sent.
    if isinstance(reason, ProxyError):
        if tunnel := re.match(r"Tunnel connection failed: (\d+)", str(reason.original_error)):
            return f"the proxy answered {tunnel[1]}"
        if why := _why_unsent(reason.original_error):
            return f"at the proxy, {why}"
    return None


class Response:
    """An HTTP response. `body` is empty unless the response came from `Http.call`."""

    def __init__(self, response: requests.Response) -> None:
        self._response = response
        self.status = response.status_code
        self.headers = response.headers
        self.links = response.links
        self.body = b""

    def chunks(self, most: int, seconds: float = _BODY_SECONDS) -> Iterator[bytes]:
        """Yields the body, and raises `OutcomeUnknown` once it exceeds `most` bytes or takes over `seconds`.

        A socket's time-out starts afresh with every byte, so the whole body needs a deadline of its own.
        """
        deadline, size = time.monotonic() + seconds, 0
        while chunk := self._response.raw.read1(65536, decode_content=True):
            size += len(chunk)
            if size > most or time.monotonic() > deadline:
                raise OutcomeUnknown(f"{self._response.url}: the answer is too large or too slow")
            yield chunk

    def read(self, most: int) -> bytes:
        """Returns the whole body, which may hold at most `most` bytes."""
        return b"".join(self.chunks(most))

    def parsed(self, shape: type[Model]) -> Model:
        """Returns the JSON body as the given model, or raises `OutcomeUnknown` if it does not fit."""
        try:
            return shape.model_validate(json.loads(self.body))
        except ValidationError as error:
            where = ".".join(map(str, error.errors()[0]["loc"]))
            raise OutcomeUnknown(f"{self._response.url}: unexpected answer at '{where}'") from None
        except ValueError:
            raise OutcomeUnknown(f"{self._response.url}: the answer is not JSON") from None


def new_session() -> requests.Session:
    """Returns a session that takes the stack's proxy and certificate authority, and no other environment."""
    session = requests.Session()
    session.trust_env = False
    session.headers["User-Agent"] = "bellpull"
    adapter = _Adapter(
        proxy=os.environ.get("BELLPULL_PROXY"),
        no_proxy=os.environ.get("BELLPULL_NO_PROXY"),
        ca_file=os.environ.get("BELLPULL_CA_FILE"),
    )
    session.mount("http://", adapter)
    session.mount("https://", adapter)
    return session


class _Adapter(HTTPAdapter):
    """Applies the stack's proxy and its private certificate authority to every request."""

    def __init__(self, proxy: str | None, no_proxy: str | None, ca_file: str | None) -> None:
        self._proxy = proxy
        self._no_proxy = (no_proxy or "").lower().replace(",", " ").split()
        self._tls_options = {"ssl_context": _tls_context_trusting(ca_file)} if ca_file else {}
        super().__init__(pool_maxsize=16)

    def build_connection_pool_key_attributes(self, *args: Any, **kwargs: Any) -> Any:
        host, pool = super().build_connection_pool_key_attributes(*args, **kwargs)
        return host, {**pool, **self._tls_options}

    def send(self, request: requests.PreparedRequest, *args: Any, **kwargs: Any) -> requests.Response:
        if self._proxy and not any(_matches_no_proxy(entry, request.url or "") for entry in self._no_proxy):
            kwargs["proxies"] = {"all": self._proxy}
        return super().send(request, *args, **kwargs)


def _tls_context_trusting(ca_file: str) -> ssl.SSLContext:
    """Returns a TLS context that trusts the file's certificates. A relative path is in the config layer."""
    # requests adds the public authorities to this context, so GitHub stays trusted.
    tls_context = create_urllib3_context()
    # Python 3.13 refuses an authority that lacks a key usage, as many private ones do, and 3.12
    # refuses an intermediate without its root. What passes on a laptop must pass on Lambda.
    tls_context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    tls_context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    path = ca_file if os.path.isabs(ca_file) else config_file.deployed(ca_file)  # noqa: PTH117
    try:
        tls_context.load_verify_locations(path)
    except OSError:
        raise config_file.ConfigError(
            f"BELLPULL_CA_FILE: {path} is missing, or is not a PEM file of certificates."
        ) from None
    return tls_context


def _matches_no_proxy(entry: str, url: str) -> bool:
    """Returns whether an entry of `BELLPULL_NO_PROXY` covers the URL's host.

    requests has such a test, but that one also obeys `NO_PROXY` and the system's settings.
    """
    parts = urlsplit(url)
    host = parts.hostname or ""
    with suppress(ValueError):
        return ip_address(host) in ip_network(entry, strict=False)
    port = parts.port or (443 if parts.scheme == "https" else 80)
    domain = "." + entry.lstrip("*.")
    return entry == "*" or f".{host}".endswith(domain) or f".{host}:{port}".endswith(domain)
