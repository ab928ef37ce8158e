"""`bellpull serve`: the stack on embedded AWS, against a real GitHub and Jenkins."""

import os
import sys
import time
from contextlib import ExitStack, nullcontext, suppress
from pathlib import Path

from botocore.exceptions import BotoCoreError, ClientError

from bellpull.aws.settings_table import SettingsTable
from bellpull.config import ConfigError, load
from bellpull.config_file import read_text
from bellpull.live_config import ConfigSource, LiveConfig
from bellpull_cli.operating.serve_discovery import announced
from bellpull_cli.operating.sign_in import callback_url

from .errors import CannotRun
from .hosting import hosted
from .stack.credentials import secrets_from, signs_people_in
from .stack.deployment import Deployment, deployed
from .stack.emulator import is_metric
from .stack.gateway import Gateway, check_free
from .stack.state_folder import claimed
from .wind_down import TOTAL_SECONDS, WindDown

_NO_STATE_WARNING = (
    "Warning: without --state-dir, the records are kept only in memory. Stopping this kills the running"
    " builds, and a crash leaves them running with their statuses pending."
)


def serve(config_file: Path, host: str, port: int, state_dir: Path | None = None) -> None:
    """Runs until it is interrupted. With `state_dir`, it goes on from where the last one there ended."""
    try:
        config = load(config_file)
    except ConfigError as error:
        raise CannotRun(str(error)) from error
    secrets = secrets_from(os.environ, config.jenkins, signs_people_in(config))
    check_free(host, port)
    if not state_dir:
        _say(_NO_STATE_WARNING)
    gateway = Gateway()
    with (
        claimed(state_dir) if state_dir else nullcontext() as state,
        hosted(gateway.app, host, port) as url,
        deployed(
            config_file.read_bytes(),
            secrets,
            log=_log,
            progress=_say,
            dashboard_url=_origin(url),
            state=state,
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
        if state:
            _say_if_overridden(deployment, config_file)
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
        advice = (
            " All that it had acknowledged is stored. Start again once that is put right." if state else ""
        )
        raise CannotRun(f"Embedded AWS stopped unexpectedly.{advice}")


def _say_if_overridden(deployment: Deployment, config_file: Path) -> None:
    table = SettingsTable(deployment.aws.client("dynamodb"), deployment.physical_ids["SettingsTable"])
    given = ConfigSource.of(read_text(config_file))
    in_force = LiveConfig(table, given, layer="").in_force()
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
