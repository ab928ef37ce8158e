"""A small forward proxy, which reaches nothing but loopback."""

import select
import socket
import threading
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

PASSWORD = "proxy-password"


class Proxy(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://bot:{PASSWORD}@127.0.0.1:{self.server_port}"
        #: The method and the target's port.
        self.seen: list[tuple[str, int | None]] = []
        self.hangs_up = False


class _Handler(BaseHTTPRequestHandler):
    server: Proxy
    rbufsize = 0  # A body must stay in the socket, to be relayed.

    def relay(self) -> None:
        tunnel = self.command == "CONNECT"
        target = urlsplit(f"//{self.path}" if tunnel else self.path)
        self.server.seen.append((self.command, target.port))
        if self.headers["Proxy-Authorization"] != f"Basic {b64encode(f'bot:{PASSWORD}'.encode()).decode()}":
            self.send_error(407)
        elif not self.server.hangs_up:
            with socket.create_connection(("127.0.0.1", target.port or 0)) as onward, suppress(OSError):
                if tunnel:
                    self.wfile.write(b"HTTP/1.1 200 Connected\r\n\r\n")
                else:
                    headers = "".join(f"{name}: {value}\r\n" for name, value in self.headers.items())
                    onward.sendall(f"{self.requestline}\r\n{headers}\r\n".encode())
                other = {onward: self.connection, self.connection: onward}
                while data := (ready := select.select(list(other), [], [])[0][0]).recv(65536):
                    other[ready].sendall(data)

    do_CONNECT = do_GET = do_POST = relay  # noqa: N815

    def log_message(self, format: str, *args: object) -> None:
        """Stays quiet."""


@contextmanager
def proxying() -> Iterator[Proxy]:
    with Proxy() as proxy:
        threading.Thread(target=proxy.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()
