"""Starts and stops ministack, sealed off from the user's AWS account and proxies."""

import http.client
import os
import shutil
import signal
import site
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import Any

import botocore.session
from botocore.config import Config

from ..errors import CannotRun
from .state_folder import StateFolder

REGION = "us-east-1"
# With this as its key and secret, a client is the emulator's root user, even when IAM is enforced.
_DUMMY_CREDENTIAL = "test"
# All that the emulator and the functions get from the user's environment: how to run this Python,
# which certificates to trust, and how much to log.
_INHERITED_VARIABLES = (
    *("PATH", "LANG", "LC_ALL", "TZ", "PYTHONHOME", "PYTHONPATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "POWERTOOLS_LOG_LEVEL"),
)

Log = Callable[[str], object]


class Emulator:
    """A running ministack."""

    def __init__(self, port: int, process: subprocess.Popen[str]) -> None:
        self.port = port
        self.url = f"http://127.0.0.1:{port}"
        self._process = process
        self._session = sealed_session()
        self._lock = threading.Lock()

    @property
    def running(self) -> bool:
        return self._process.poll() is None

    @property
    def environment(self) -> dict[str, str]:
        """Returns the variables that point a default boto3 client here."""
        return _aws_environment(self.port)

    def client(self, service: str) -> Any:
        """Returns a boto3 client that never retries, and may do anything."""
        config = Config(
            proxies={}, retries={"total_max_attempts": 1}, read_timeout=90, max_pool_connections=32
        )
        with self._lock:  # Clients are thread-safe; making them is not.
            return self._session.create_client(
                service,
                region_name=REGION,
                endpoint_url=self.url,
                aws_access_key_id=_DUMMY_CREDENTIAL,
                aws_secret_access_key=_DUMMY_CREDENTIAL,
                config=config,
            )

    def request(
        self, method: str, path: str, body: bytes = b"", headers: Mapping[str, str] | None = None
    ) -> tuple[int, bytes]:
        """Sends plain HTTP, ignoring any proxy setting, and returns the response's status and body."""
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=90)) as connection:
            # Otherwise the server would keep its end open, and use up its file descriptors.
            connection.request(method, path, body, {**(headers or {}), "Connection": "close"})
            response = connection.getresponse()
            return response.status, response.read()


def is_metric(line: str) -> bool:
    """Returns whether a log line is a metric. Each tick writes one, and they would drown the other lines."""
    return '"_aws"' in line


def _to_stderr(line: str) -> None:
    print(line, file=sys.stderr)


@contextmanager
def emulator(
    *, enforce_iam: bool = False, log: Log = _to_stderr, state: StateFolder | None = None
) -> Iterator[Emulator]:
    """Yields an empty AWS on a free loopback port. `log` gets each line that it or a function writes.

    It shares the lock on `state`, so that no other `serve` begins there until it has ended its workers.
    """
    state_files, state_locks = ([str(state.file)], [state.lock]) if state else ([], [])
    with ExitStack() as cleanup:
        scratch = tempfile.mkdtemp(prefix="bellpull-")
        cleanup.callback(shutil.rmtree, scratch, ignore_errors=True)
        # Binding here leaves no moment in which another process could take the port.
        with socket.create_server(("127.0.0.1", 0)) as listener:
            port = listener.getsockname()[1]
            process = subprocess.Popen(
                [
                    sys.executable,
                    "-m",
                    f"{__package__}.launcher",
                    str(listener.fileno()),
                    scratch,
                    *state_files,
                ],
                cwd=scratch,
                env=_emulator_environment(port, scratch, enforce_iam),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                encoding="utf-8",
                errors="replace",
                pass_fds=[listener.fileno(), *state_locks],
                start_new_session=True,
            )
            relay = threading.Thread(target=_relay, args=(process.stdout, log), daemon=True)
            relay.start()
            cleanup.callback(_stop, process, relay)
        aws = Emulator(port, process)
        try:
            aws.request("GET", "/_ministack/health")
        except OSError as error:
            raise CannotRun(f"The AWS emulator did not start: {error}") from error
        yield aws


def _relay(lines: Iterable[str], log: Log) -> None:
    for line in lines:
        log(line.rstrip("\n"))


def _stop(process: subprocess.Popen[str], relay: threading.Thread) -> None:
    """Closes the launcher's input, which tells it to end, and kills whatever is left of its process group."""
    assert process.stdin
    assert process.stdout
    process.stdin.close()
    with suppress(subprocess.TimeoutExpired):
        process.wait(5)
    # A launcher that was itself killed, as for lack of memory, has left its workers behind.
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    relay.join(2)
    if not relay.is_alive():
        process.stdout.close()


def _aws_environment(port: int) -> dict[str, str]:
    return {
        "AWS_ACCESS_KEY_ID": _DUMMY_CREDENTIAL,
        "AWS_SECRET_ACCESS_KEY": _DUMMY_CREDENTIAL,
        "AWS_DEFAULT_REGION": REGION,
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "NO_PROXY": "*",
    }


def _emulator_environment(port: int, scratch: str, enforce_iam: bool) -> dict[str, str]:
    return {
        **{name: os.environ[name] for name in _INHERITED_VARIABLES if name in os.environ},
        **_aws_environment(port),
        "HOME": scratch,  # Lambda has no ~/.netrc either.
        "TMPDIR": scratch,
        "PYTHONUSERBASE": site.getuserbase(),
        "PYTHONUTF8": "1",
        "AUTH": str(enforce_iam).lower(),
        "BIND_HOST": "127.0.0.1",
        "MINISTACK_HOST": "127.0.0.1",
        "GATEWAY_PORT": str(port),
        "IOT_MTLS_ENABLED": "0",
        "SFTP_ENABLED": "0",
        "DOCKER_HOST": f"unix://{scratch}/no-docker",
        # This level is meant for ministack. The functions would obey it too, but for the next line.
        "LOG_LEVEL": "ERROR",
        "POWERTOOLS_LOG_LEVEL": os.environ.get("POWERTOOLS_LOG_LEVEL", "INFO"),
    }


def sealed_session() -> botocore.session.Session:
    """Returns a session that reads no AWS_* variable and no file.

    Even a stale AWS_PROFILE would break an ordinary session.
    """
    settings: dict[str, Any] = {
        name: (None, None, os.devnull if name in ("config_file", "credentials_file") else default, convert)
        for name, (_, _, default, convert) in botocore.session.Session.SESSION_VARIABLES.items()
    }
    return botocore.session.Session(settings)
