"""`bellpull serve`: the stack on embedded AWS, against a real GitHub and Jenkins."""

import os
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from botocore.exceptions import BotoCoreError, ClientError

from bellpull.config import ConfigError
from bellpull.config_file import read_text
from bellpull.live_config import ConfigSource, InForce
from bellpull_cli.operating.serve_discovery import announced
from bellpull_cli.operating.sign_in import callback_url

from .errors import CannotRun
from .hosting import hosted
from .stack.credentials import secrets_from, signs_people_in
from .stack.deployment import Deployment, deployed
from .stack.emulator import is_metric
from .stack.gateway import Gateway, check_free
from .stack.pushed_settings import settings_in_force
from .stack.state_folder import claimed
from .wind_down import TOTAL_SECONDS, WindDown

_NO_STATE_WARNING = (
    "Warning: without --state-dir, the records are kept only in memory. Stopping this kills the running"
    " builds, and a crash leaves them running with their statuses pending."
)


def serve(config_file: Path, host: str, port: int, state_dir: Path | None = None) -> None:
    """Runs until it is interrupted. With `state_dir`, it goes on from where the last one there ended."""
    try:
        given = ConfigSource.of(read_text(config_file), str(config_file))
    except ConfigError as error:
        raise CannotRun(str(error)) from error
    config = given.config
    secrets = secrets_from(os.environ, config.jenkins, signs_people_in(config))
    check_free(host, port)
    gateway = Gateway()
    with ExitStack() as cleanup:
        state = cleanup.enter_context(claimed(state_dir)) if state_dir else None
        if state:
            in_force = settings_in_force(state, given)
            _warn_of_pushed_settings(in_force, given, config_file)
            servers = config.jenkins | in_force.source.config.jenkins
            secrets = secrets_from(os.environ, servers, signs_people_in(config))
        else:
            _say(_NO_STATE_WARNING)
        url = cleanup.enter_context(hosted(gateway.app, host, port))
        deployment = cleanup.enter_context(
            deployed(
                given.text.encode(), secrets, log=_log, progress=_say, dashboard_url=_origin(url), state=state
            )
        )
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
        try:
            _say(f"Ready. Send GitHub's webhooks to {url}/github. Stop this with Ctrl-C.")
            while deployment.aws.running:
                time.sleep(0.5)
        except KeyboardInterrupt:
            gateway.deployment = None
            if state:
                _say(f"Stopping. Running builds go on, and the next start with {state_dir} follows them.")
            else:
                _end_all_runs(deployment)
            raise
        consequence = (
            "All that it had acknowledged is stored. Start again once that is put right."
            if state
            else "Builds may still be running, with their statuses pending."
        )
        raise CannotRun(f"Embedded AWS stopped unexpectedly. {consequence}")


def _warn_of_pushed_settings(in_force: InForce, given: ConfigSource, config_file: Path) -> None:
    if in_force.unreadable:
        _say(f"Warning: the pushed version {in_force.newest} cannot be read.\n{in_force.unreadable}")
    if in_force.source.digest != given.digest:
        _say(
            f"Warning: the pushed {in_force.name} of the settings is in force, and {config_file} differs"
            " from it. To use that file, run `bellpull config rollback --to 0` with --serve."
        )


def _end_all_runs(deployment: Deployment) -> None:
    """Raises a `CannotRun` that lists what is left, if anything is."""
    _say(
        f"Stopping the running builds and closing their statuses, for at most {TOTAL_SECONDS} seconds."
        " Another Ctrl-C cuts that short."
    )
    try:
        wind_down = WindDown.of(deployment)
        with suppress(KeyboardInterrupt):
            wind_down.run()
    except KeyboardInterrupt:
        raise CannotRun("Stopped early. Builds may still be running, with their statuses pending.") from None
    except (BotoCoreError, ClientError) as error:
        raise CannotRun(f"Builds may still be running, since embedded AWS failed: {error}") from None
    if left := wind_down.left_undone:
        raise CannotRun("\n  ".join(["Stopped, but not everything could be ended:", *left]))
    _say("Stopped. Every run has ended.")


def _origin(url: str) -> str:
    """Returns the address at which a browser on this machine reaches the server that listens at `url`."""
    host, _, port = url.removeprefix("http://").rpartition(":")
    host = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _log(line: str) -> None:
    if not is_metric(line):
        _say(line)


def _say(line: str) -> None:
    # If whoever read the output has gone, or its disk is full, the functions must still be able to log.
    with suppress(OSError):
        sys.stdout.buffer.write(f"{line}\n".encode())
        sys.stdout.buffer.flush()
