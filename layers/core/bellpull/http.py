"""HTTP for both clients: time-outs, size caps, no hidden retries, and errors sorted by what to do next."""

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
    """Its text never holds a credential."""


class Unavailable(ServiceError):
    """Nothing happened. Try again, though not before `until`."""

    def __init__(self, message: str, until: float = 0) -> None:
        super().__init__(message)
        self.until = until


class OutcomeUnknown(Unavailable):
    """There was no usable answer. If this was a write, it may have happened, or may yet."""


class Rejected(ServiceError):
    """The service said no, and will again until someone changes something."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class Http:
    def __init__(self, session: requests.Session) -> None:
        self._session = session

    @contextmanager
    def open(self, method: str, url: str, timeout: float, **arguments: Any) -> Iterator["Response"]:
        """Redirects are left to the caller, who alone knows where credentials may go."""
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
        with self.open(method, url, timeout, **arguments) as answer:
            answer.body = answer.read(MAX_RESPONSE_BYTES)
            return answer


def _why_unsent(reason: object) -> str | None:
    """None unless it is certain that the request never left."""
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
    def __init__(self, response: requests.Response) -> None:
        self._response = response
        self.status = response.status_code
        self.headers = response.headers
        self.links = response.links
        self.body = b""

    def chunks(self, most: int, seconds: float = _BODY_SECONDS) -> Iterator[bytes]:
        """A socket's time-out starts afresh with every byte, so the whole body gets a deadline of its own."""
        deadline, size = time.monotonic() + seconds, 0
        while chunk := self._response.raw.read1(65536, decode_content=True):
            size += len(chunk)
            if size > most or time.monotonic() > deadline:
                raise OutcomeUnknown(f"{self._response.url}: the answer is too large or too slow")
            yield chunk

    def read(self, most: int) -> bytes:
        return b"".join(self.chunks(most))

    def parsed(self, shape: type[Model]) -> Model:
        try:
            return shape.model_validate(json.loads(self.body))
        except ValidationError as error:
            where = ".".join(map(str, error.errors()[0]["loc"]))
            raise OutcomeUnknown(f"{self._response.url}: unexpected answer at '{where}'") from None
        except ValueError:
            raise OutcomeUnknown(f"{self._response.url}: the answer is not JSON") from None


def new_session() -> requests.Session:
    """With the stack's proxy and certificate authority, and nothing else from the environment."""
    session = requests.Session()
    session.trust_env = False
    session.headers["User-Agent"] = "bellpull"
    adapter = _Adapter(
        proxy=os.environ.get("BELLPULL_PROXY"),
        direct=os.environ.get("BELLPULL_NO_PROXY"),
        authority=os.environ.get("BELLPULL_CA_FILE"),
    )
    session.mount("http://", adapter)
    session.mount("https://", adapter)
    return session


class _Adapter(HTTPAdapter):
    def __init__(self, proxy: str | None, direct: str | None, authority: str | None) -> None:
        self._proxy, self._direct = proxy, (direct or "").lower().replace(",", " ").split()
        self._tls: dict[str, Any] = {}
        if authority:
            # requests adds the public authorities to this context, so GitHub stays trusted.
            context = create_urllib3_context()
            # Python 3.13 refuses an authority that lacks a key usage, as many private ones do, and 3.12
            # refuses an intermediate without its root. What passes on a laptop must pass on Lambda.
            context.verify_flags &= ~ssl.VERIFY_X509_STRICT
            context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
            path = authority if os.path.isabs(authority) else config_file.deployed(authority)  # noqa: PTH117
            try:
                context.load_verify_locations(path)
            except OSError:
                raise config_file.ConfigError(
                    f"BELLPULL_CA_FILE: {path} is missing, or is not a PEM file of certificates."
                ) from None
            self._tls = {"ssl_context": context}
        super().__init__(pool_maxsize=16)

    def build_connection_pool_key_attributes(self, *args: Any, **kwargs: Any) -> Any:
        host, pool = super().build_connection_pool_key_attributes(*args, **kwargs)
        return host, {**pool, **self._tls}

    def send(self, request: requests.PreparedRequest, *args: Any, **kwargs: Any) -> requests.Response:
        if self._proxy and not any(_covers(entry, request.url or "") for entry in self._direct):
            kwargs["proxies"] = {"all": self._proxy}
        return super().send(request, *args, **kwargs)


def _covers(entry: str, url: str) -> bool:
    """requests has such a test, but it also obeys `NO_PROXY` and the system's settings."""
    parts = urlsplit(url)
    host = parts.hostname or ""
    with suppress(ValueError):
        return ip_address(host) in ip_network(entry, strict=False)
    port = parts.port or (443 if parts.scheme == "https" else 80)
    domain = "." + entry.lstrip("*.")
    return entry == "*" or f".{host}".endswith(domain) or f".{host}:{port}".endswith(domain)
