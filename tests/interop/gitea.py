"""A real Gitea on loopback, and the people on it."""

import base64
import os
import pwd
import secrets
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import requests

from tests.interop import tools
from tests.stack.command_line import eventually

# Everything that could listen elsewhere, or call out, is off.
_SETTINGS = """
RUN_MODE = prod
WORK_PATH = {home}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
LOCAL_ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
[service]
DISABLE_REGISTRATION = true
[webhook]
ALLOWED_HOST_LIST = loopback
[repository]
DISABLE_MIGRATIONS = true
[picture]
DISABLE_GRAVATAR = true
ENABLE_FEDERATED_AVATAR = false
[cron.update_checker]
ENABLED = false
[mirror]
ENABLED = false
[actions]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
"""


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


@dataclass(frozen=True)
class Person:
    api_url: str
    token: str

    def __call__(self, method: str, path: str, **body: object) -> Any:
        with requests.Session() as session:
            session.trust_env = False
            session.headers["Authorization"] = f"token {self.token}"
            answer = session.request(method, self.api_url + path, json=body or None, timeout=30)
        assert answer.ok, f"{method} {path}: {answer.status_code} {answer.text}"
        return answer.json() if answer.content else None

    def commit(self, repo: str, path: str, **branches: str) -> str:
        content = base64.b64encode(b"text\n").decode()
        return str(self("POST", f"{repo}/contents/{path}", content=content, **branches)["commit"]["sha"])


class Gitea:
    def __init__(self, home: Path) -> None:
        self._home, self._port = home, free_port()
        self.api_url = f"http://127.0.0.1:{self._port}/api/v1"
        program = tools.gitea()
        # No proxy or other setting is inherited. conda-forge's build comes with a git beside it.
        path = os.pathsep.join([os.environ["PATH"], str(program.parent)])
        self._options: dict[str, Any] = {"cwd": home, "env": {"HOME": str(home), "PATH": path}}
        settings = home / "app.ini"
        settings.write_text(_SETTINGS.format(home=home, port=self._port))
        if os.geteuid() == 0:
            # Gitea refuses to run as root, and another user may be unable to reach the checkout.
            program = Path(shutil.copy(program, home / "gitea"))
            nobody = pwd.getpwnam("nobody")
            self._options |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            for owned in (home, settings):
                os.chown(owned, nobody.pw_uid, nobody.pw_gid)
        self._command = [str(program), "--config", str(settings), "--work-path", str(home)]

    def add_person(self, login: str) -> Person:
        account = ("--username", login, "--email", f"{login}@example.invalid")
        password = ("--password", secrets.token_hex(16), "--must-change-password=false")
        token = ("--access-token", "--access-token-scopes", "all")
        command = [*self._command, "admin", "user", "create", *account, *password, *token]
        done = subprocess.run(command, capture_output=True, text=True, timeout=60, **self._options)
        assert done.returncode == 0, done.stdout + done.stderr
        line = next(line for line in done.stdout.splitlines() if line.startswith("Access token"))
        return Person(self.api_url, line.split()[-1])

    @contextmanager
    def running(self) -> Iterator["Gitea"]:
        log = self._home / "output"
        with log.open("w") as output:
            process = subprocess.Popen([*self._command, "web"], stdout=output, stderr=output, **self._options)
        try:
            eventually(lambda: process.poll() is not None or self._listens())
            assert process.poll() is None, "Gitea did not start"
            yield self
        finally:
            process.kill()
            process.wait()
            print(log.read_text()[-10_000:])  # pytest shows it if the test failed.

    def _listens(self) -> bool:
        with suppress(OSError), socket.create_connection(("127.0.0.1", self._port), 1):
            return True
        return False


@contextmanager
def gitea() -> Iterator[Gitea]:
    # Not under pytest's own folder, which only its owner may enter.
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home,
        Gitea(Path(home)).running() as server,
    ):
        yield server
