"""Finds the configuration and the credentials, and runs every check that they allow."""

import os
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from bellpull.aws.secrets import SecretName

from .. import uncarried
from ..errors import CannotRun
from ..operating import connection
from ..operating.clients import Clients, without_metrics
from ..operating.configuration import Configuration, configuration, from_file
from ..operating.options import Target
from ..stack.credentials import has_credentials, read_secrets
from .findings import Finding, Notes
from .github import check_github
from .jenkins import check_jenkins
from .stack import check_secrets, check_stack

#: A secret that is missing or could not be read is left out.
Credentials = Mapping[SecretName, Mapping[str, Any]]


def examine(target: Target, file: Path | None, repo: str | None) -> list[Finding]:
    notes = Notes([])
    with without_metrics():
        if file and target == Target() and has_credentials(os.environ):
            _without_aws(notes, file, repo)
        else:
            _with_stack(notes, target, file, repo)
    return notes.findings


def _without_aws(notes: Notes, file: Path, repo: str | None) -> None:
    try:
        found = from_file(file)
    except CannotRun as error:
        _no_configuration(notes, error)
        return
    own, credentials = notes.about("Environment"), dict[SecretName, Mapping[str, Any]]()
    try:
        secrets, missing = read_secrets(os.environ, found.config.jenkins)
    except CannotRun as error:
        own.fail("variables", str(error), "Correct it.")
    else:
        if missing:
            own.fail("variables", "Some that `serve` needs are not set.", f"Set {'; '.join(missing)}.")
        else:
            own.ok("variables", "All that `serve` needs are set.")
        credentials["jenkins"] = secrets.jenkins
        if all(secrets.github.values()):
            credentials["github"] = secrets.github
    _services(notes, found, credentials, repo, None)
    notes.about("Stack").unchecked(
        "stack", "The credentials came from variables, so AWS was not asked.", "Add --stack-name or --serve."
    )


def _with_stack(notes: Notes, target: Target, file: Path | None, repo: str | None) -> None:
    try:
        with connection.aws_errors():
            stack = connection.connect(target)
    except CannotRun as error:
        fix = "Do as it says. To check without AWS, give --config and set the variables that `serve` reads."
        notes.about("Stack").fail("access", str(error), fix)
        notes.about("GitHub and Jenkins").unchecked("everything", "Their credentials are in the stack.")
        return
    own = notes.about(f"Stack {stack.name}")
    check_stack(own, stack)
    with ExitStack() as cleanup:
        try:
            found = cleanup.enter_context(configuration(stack, file))
        except CannotRun as error:
            check_secrets(own, stack, ())
            _no_configuration(notes, error)
            return
        _services(notes, found, check_secrets(own, stack, found.config.jenkins), repo, stack.webhook_url)


def _no_configuration(notes: Notes, error: CannotRun) -> None:
    fix = "Give --config a file that `bellpull check` accepts."
    notes.about("Configuration").fail("file", str(error), fix)
    notes.about("GitHub and Jenkins").unchecked("everything", "There is no configuration to go by.")


def _services(
    notes: Notes, found: Configuration, credentials: Credentials, repo: str | None, webhook_url: str | None
) -> None:
    repos = {name: one for name, one in found.config.repos.items() if not repo or name == repo.lower()}
    if not repos:
        raise CannotRun(f"{repo} is not in {found.source}, which has {', '.join(found.config.repos)}.")
    notes.about("Configuration").ok("file", f"{found.source} is valid.")
    for name, settings in repos.items():
        if warning := uncarried.warning(settings):
            notes.about("Configuration").warn(f"flags of {name}", warning, uncarried.FIX)
    try:
        clients = Clients(found)
    except CannotRun as error:
        notes.about("Configuration").fail("certificate authority", str(error), "Correct it, or unset it.")
        notes.about("GitHub and Jenkins").unchecked("everything", "No connection could be set up.")
        return
    seen = check_github(notes, clients, credentials.get("github"), repos, webhook_url)
    check_jenkins(notes, clients, credentials.get("jenkins", {}), repos, seen)
