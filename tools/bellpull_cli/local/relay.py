"""Carries TCP connections over one pair of pipes, from a container to this machine's loopback.

Docker, Podman, their rootless modes and their virtual machines each reach the host in another way, and some
only if it listens on a public interface. But all of them give a container standard input and output.

This file is also the program at the container's end, so it uses only the standard library.
"""

import socket
import struct
import sys
import threading
from collections.abc import Collection
from contextlib import suppress
from itertools import count
from typing import IO

#: A frame has its connection's number, the server's port and the length of its data. No data means the end.
_HEADER = struct.Struct("!IHI")


class Relay:
    """One end of the pipes."""

    def __init__(self, incoming: IO[bytes], outgoing: IO[bytes]) -> None:
        self._incoming = incoming
        self._outgoing = outgoing
        self._writing = threading.Lock()
        self._connections: dict[int, socket.socket] = {}
        self._numbers = count()

    def accept(self, listener: socket.socket) -> None:
        """At the container's end, takes connections for ever."""
        while True:
            connection, _ = listener.accept()
            self._add(next(self._numbers), listener.getsockname()[1], connection)

    def run(self, ports: Collection[int] = ()) -> None:
        """Passes on the other end's data until its pipe closes. It may open connections only to `ports`."""
        while len(header := self._incoming.read(_HEADER.size)) == _HEADER.size:
            number, port, length = _HEADER.unpack(header)
            data = self._incoming.read(length)
            with suppress(OSError, KeyError):  # That connection has ended, and the others go on.
                if number not in self._connections and port in ports:
                    self._add(number, port, socket.create_connection(("127.0.0.1", port)))
                if data:
                    self._connections[number].sendall(data)
                else:
                    self._connections[number].shutdown(socket.SHUT_WR)
        for connection in list(self._connections.values()):
            connection.close()

    def _add(self, number: int, port: int, connection: socket.socket) -> None:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        self._connections[number] = connection
        threading.Thread(target=self._forward, args=(number, port, connection), daemon=True).start()

    def _forward(self, number: int, port: int, connection: socket.socket) -> None:
        with suppress(OSError):
            while data := connection.recv(65536):
                self._send(number, port, data)
        self._send(number, port, b"")

    def _send(self, number: int, port: int, data: bytes) -> None:
        with self._writing, suppress(OSError, ValueError):  # The pipe has closed, and `run` is ending.
            self._outgoing.write(_HEADER.pack(number, port, len(data)) + data)
            self._outgoing.flush()


def _serve_in_container(ports: list[int]) -> None:
    """Listens on the ports, prints the container's address, and relays until standard input closes."""
    listeners = [socket.create_server(("", port)) for port in ports]
    print(socket.gethostbyname(socket.gethostname()), flush=True)
    relay = Relay(sys.stdin.buffer, sys.stdout.buffer)
    for listener in listeners:
        threading.Thread(target=relay.accept, args=(listener,), daemon=True).start()
    relay.run()


if __name__ == "__main__":
    _serve_in_container([int(port) for port in sys.argv[1:]])
