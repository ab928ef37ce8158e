"""`bellpull config`. Each command imports its work when it runs, so that `bellpull` starts fast."""

import typer

config_app = typer.Typer(help="Change the settings without a deployment.", no_args_is_help=True)
