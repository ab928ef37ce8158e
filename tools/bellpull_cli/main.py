"""The `bellpull` command. Commands import what they need when they run, so `parse` starts fast."""

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from . import offline
from .doctor.command import doctor
from .errors import CannotRun
from .explain import explain
from .help_text import PlainSwitches
from .operating import commands as operating
from .operating.config_commands import config_app
from .setup.commands import rotate_webhook_secret, setup

app = typer.Typer(
    cls=PlainSwitches,
    help="Comment /bot run on a GitHub pull request; Jenkins tests that exact commit.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_show_locals=False,  # They hold credentials.
)

Port = Annotated[int, typer.Option(min=0, max=65535, help="The port to listen on; 0 takes a free one.")]


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"bellpull {version('bellpull')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Declares the options that come before any command."""


@app.command()
def demo(
    web: Annotated[bool, typer.Option("--web", help="Stay up, with a page where you comment.")] = False,
    port: Port = 0,
) -> None:
    """Play a pull request on embedded AWS, with a stand-in GitHub and Jenkins."""
    # Ctrl-C is the normal way to end the page, but it cuts the scripted demo short.
    with _foreground(status_on_interrupt=0 if web else 130):
        if web:
            from .demo.web import serve_page

            serve_page(port)
        else:
            from .demo.play import play

            play()


@app.command()
def serve(
    config: Annotated[Path, typer.Option(help="The bellpull.toml to deploy.")],
    port: Port = 8080,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    state_dir: Annotated[
        str | None,
        typer.Option(metavar="DIR", help="Keep the records in this folder, so that a restart loses nothing."),
    ] = None,
) -> None:
    """Run the stack on embedded AWS, against the GitHub and Jenkins in a configuration.

    Reads BELLPULL_WEBHOOK_SECRET; BELLPULL_GITHUB_TOKEN, or BELLPULL_GITHUB_APP_ID with
    BELLPULL_GITHUB_APP_KEY (PEM or a path); and BELLPULL_JENKINS_USER with BELLPULL_JENKINS_TOKEN,
    which BELLPULL_JENKINS_<NAME>_USER and _TOKEN override for one server.
    """
    with _foreground(status_on_interrupt=0):
        from .serve import serve as run
        from .stack.state_folder import folder_named

        run(config, host, port, None if state_dir is None else folder_named(state_dir))


app.command()(offline.parse)
app.command()(offline.check)
app.command()(explain)

for command in (setup, doctor, rotate_webhook_secret):
    app.command(rich_help_panel="Set up a stack")(command)
for operation in (
    operating.runs,
    operating.show,
    operating.stats,
    operating.audit,
    operating.flaky,
    operating.pause,
    operating.resume,
    operating.redrive,
):
    app.command(rich_help_panel="Operate a stack")(operation)
app.add_typer(config_app, name="config", rich_help_panel="Operate a stack")


@contextmanager
def _foreground(status_on_interrupt: int) -> Iterator[None]:
    """Unwinds on Ctrl-C, SIGTERM and a closed terminal alike, and shows a `CannotRun` as a plain message."""
    interrupted_at: float | None = None

    def interrupt(signal_number: int, _frame: object) -> None:
        """One event can bring several signals, so only a later Ctrl-C interrupts the unwinding."""
        nonlocal interrupted_at
        now = time.monotonic()
        if interrupted_at is None or (signal_number == signal.SIGINT and now > interrupted_at + 1):
            interrupted_at = now
            raise KeyboardInterrupt

    # SIGINT needs a handler too, since a shell starts its background jobs with it ignored.
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signal_number, interrupt)
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # `nohup` ignores it.
        signal.signal(signal.SIGHUP, interrupt)
    try:
        yield
    except KeyboardInterrupt:
        raise typer.Exit(status_on_interrupt) from None
    except CannotRun as error:
        typer.echo(error, err=True)
        raise typer.Exit(1) from None
