"""Docker or Podman, and a private network on which a container can reach this machine's loopback."""

import os
import shutil
import subprocess
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from ..errors import CannotRun
from . import relay

_ADVICE = """`make invoke` needs Docker or Podman. Start Docker, or give SAM CLI Podman's socket:
  systemctl --user start podman.socket
  export DOCKER_HOST=unix://$XDG_RUNTIME_DIR/podman/podman.sock
On macOS, `podman machine start` prints the value for DOCKER_HOST."""


@dataclass(frozen=True)
class Engine:
    """A container engine that answers."""

    #: Its socket, as `DOCKER_HOST` spells it.
    host: str
    #: The command line of a client for that socket.
    client: tuple[str, ...]


@dataclass(frozen=True)
class Network:
    """A container on the network `name` finds the relayed ports at `address`."""

    name: str
    address: str


def find_engine() -> Engine:
    """Returns the engine at `DOCKER_HOST`, or else that of Docker's current context."""
    host = os.environ.get("DOCKER_HOST")
    try:
        if shutil.which("docker"):
            host = host or _run("docker", "context", "inspect", "--format", "{{.Endpoints.docker.Host}}")
            engine = Engine(host, ("docker", "--host", host))
        elif not shutil.which("podman"):
            raise CannotRun("Neither `docker` nor `podman` is on the PATH.")
        elif not host:
            raise CannotRun("DOCKER_HOST is not set.")
        else:
            engine = Engine(host, ("podman", "--url", host))
        _run(*engine.client, "version")
    except CannotRun as error:
        raise CannotRun(f"{error}\n{_ADVICE}") from None
    return engine


@contextmanager
def relayed(engine: Engine, image: str, ports: list[int]) -> Iterator[Network]:
    """Yields a new network, whose one container relays `ports` to the same ports on this machine's loopback.

    The container publishes no port. `image` needs `python3`. The network is not an internal one, because
    Podman may route the port that SAM CLI publishes through it.
    """
    name = f"bellpull-{uuid.uuid4().hex[:8]}"
    command = [*engine.client, "run", "--rm", "--interactive", "--name", name, "--network", name]
    # The engine's log would keep all that is relayed.
    command += ["--log-driver", "none", "--entrypoint", "python3", image]
    command += ["-c", Path(relay.__file__).read_text(), *map(str, ports)]
    _run(*engine.client, "network", "create", name)
    try:
        # The container ends when its input closes, which the kernel sees to however this process ends.
        with subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
        ) as container:
            assert container.stdin
            assert container.stdout
            address = container.stdout.readline().decode().strip()
            if not address:
                raise CannotRun(f"No container could be started from {image}. The reason is above.")
            here = relay.Relay(container.stdout, container.stdin)
            relaying = threading.Thread(target=here.run, args=(ports,), daemon=True)
            relaying.start()
            try:
                yield Network(name, address)
            finally:
                container.stdin.close()
                relaying.join()
    finally:
        # A failure here must not hide the one that led here.
        with suppress(CannotRun):
            _run(*engine.client, "network", "rm", name)


def _run(*command: str) -> str:
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=20)
    except subprocess.TimeoutExpired:
        raise CannotRun(f"`{' '.join(command)}` got no answer.") from None
    if done.returncode:
        raise CannotRun(f"`{' '.join(command)}` failed: {done.stderr.strip()}")
    return done.stdout.strip()
