"""`bellpull serve`: the stack on embedded AWS, against a real GitHub and Jenkins."""

import os
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from bellpull.config import ConfigError, load
from bellpull_cli.operating.serve_discovery import announced
from bellpull_cli.operating.sign_in import callback_url

from .errors import CannotRun
from .hosting import hosted
from .stack.credentials import secrets_from, signs_people_in
from .stack.deployment import deployed
from .stack.emulator import is_metric
from .stack.gateway import Gateway, check_free


def serve(config_file: Path, host: str, port: int) -> None:
    """Runs until it is interrupted."""
    try:
        config = load(config_file)
    except ConfigError as error:
        raise CannotRun(str(error)) from error
    secrets = secrets_from(os.environ, config.jenkins, signs_people_in(config))
    check_free(host, port)
    gateway = Gateway()
    with (
        hosted(gateway.app, host, port) as url,
        deployed(
            config_file.read_bytes(), secrets, log=_log, progress=_say, dashboard_url=_origin(url)
        ) as deployment,
        ExitStack() as cleanup,
    ):
        port = int(url.rpartition(":")[2])
        try:
            cleanup.enter_context(announced(port, deployment.aws.port))
            _say(f"To operate it, add --serve {port} to `bellpull runs`, `show`, `pause` and the rest.")
        except (OSError, RuntimeError) as error:
            # A container may have no home to write in, and webhooks do not need one.
            _say(f"--serve will not find this process: {error}. Set XDG_STATE_HOME to a writable folder.")
        gateway.deployment = deployment
        if config.dashboard:
            _say(f"The dashboard is at {config.dashboard.url or _origin(url)}/ui/.")
        if signs_people_in(config):
            _say(f"The App's settings must list the callback URL {callback_url(config, _origin(url))}.")
        _say(f"Ready. Send GitHub's webhooks to {url}/github. State lasts until you stop this with Ctrl-C.")
        while deployment.aws.running:
            time.sleep(0.5)
        raise CannotRun("Embedded AWS stopped unexpectedly.")


def _origin(url: str) -> str:
    """Returns the address at which a browser on this machine reaches the server that listens at `url`."""
    host, _, port = url.removeprefix("http://").rpartition(":")
    host = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _log(line: str) -> None:
    if not is_metric(line):
        _say(line)


def _say(line: str) -> None:
    # If whoever read the output has gone, the functions must still be able to log.
    with suppress(BrokenPipeError):
        sys.stdout.buffer.write(f"{line}\n".encode())
        sys.stdout.buffer.flush()
