"""The commands that write secrets. Each imports its work when it runs, so that `bellpull` starts fast."""

from typing import Annotated

import typer

from ..operating.options import ConfigFile, Profile, Region, StackName, Target, open_stack
from .choices import SetupOptions


def setup(
    org: Annotated[
        str | None, typer.Option(help="The organisation to own the App. Default: the repositories' owner.")
    ] = None,
    personal: Annotated[bool, typer.Option("--personal", help="Your own account is to own it.")] = False,
    browser: Annotated[bool, typer.Option(help="Without one, you paste GitHub's code here.")] = True,
    token: Annotated[bool, typer.Option("--token", help="Ask for a token, and create no App.")] = False,
    app_id: Annotated[int | None, typer.Option(help="Use this existing App. Needs --app-key.")] = None,
    app_key: Annotated[str | None, typer.Option(metavar="FILE", help="That App's private key.")] = None,
    replace_github: Annotated[
        bool, typer.Option("--replace-github", help="Replace the stored GitHub credentials.")
    ] = False,
    replace_jenkins: Annotated[
        list[str] | None, typer.Option(metavar="SERVER", help="Ask again for this server's credentials.")
    ] = None,
    config: ConfigFile = None,
    stack_name: StackName = None,
    profile: Profile = None,
    region: Region = None,
    replace_sign_in: Annotated[
        bool, typer.Option("--replace-sign-in", help="Ask again for the dashboard's client secret.")
    ] = False,
) -> None:
    """Create the GitHub App and store the credentials. What is already stored is kept."""
    from ..operating.clients import Clients
    from ..operating.configuration import configuration
    from .steps import set_up

    choices = SetupOptions(
        org,
        personal,
        browser,
        token,
        app_id,
        app_key,
        replace_github,
        tuple(replace_jenkins or ()),
        replace_sign_in,
    )
    with open_stack(Target(stack_name, profile, region)) as stack, configuration(stack, config) as loaded:
        set_up(stack, Clients(loaded), choices)


def rotate_webhook_secret(
    retire: Annotated[bool, typer.Option("--retire", help="Stop accepting the previous secret.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Retire it without waiting or asking.")] = False,
    config: ConfigFile = None,
    stack_name: StackName = None,
    profile: Profile = None,
    region: Region = None,
) -> None:
    """Change the webhook secret without dropping a delivery. Safe to interrupt and repeat."""
    from ..operating.clients import Clients
    from ..operating.configuration import configuration
    from . import rotation

    with open_stack(Target(stack_name, profile, region)) as stack:
        if retire:
            rotation.retire(stack, force)
            return
        with configuration(stack, config) as loaded:
            rotation.rotate(stack, Clients(loaded))
