"""Finds the configuration and the credentials, and runs every check that they allow."""

import os
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from bellpull.aws.secrets import SecretName
from bellpull.config import Config, Repo

from .. import flag_warning
from ..errors import CannotRun
from ..operating import connection
from ..operating.clients import Clients, without_metrics
from ..operating.configuration import Configuration, configuration, from_file
from ..operating.options import Target
from ..operating.output import first_few
from ..operating.stack import Stack
from ..stack.credentials import has_credentials, read_secrets, signs_people_in
from .dashboard import check_dashboard, check_sign_in
from .findings import Finding, FindingCollector
from .github import check_github
from .jenkins import check_jenkins
from .stack import check_secrets, check_stack
from .wildcards import with_wildcards_filled_in

_SETTLE_VERSIONS = (
    "Push the file that should be in force with `bellpull config push`, or go back to the deployed one with"
    " `bellpull config rollback --to 0`."
)

#: A secret that is missing or could not be read is left out.
Credentials = Mapping[SecretName, Mapping[str, Any]]


def examine(target: Target, file: Path | None, repo: str | None) -> list[Finding]:
    """Returns the findings of every check. `file` and `repo` are the values of --config and --repo."""
    notes = FindingCollector([])
    with without_metrics():
        names_a_stack = target != Target()
        if file and not names_a_stack and has_credentials(os.environ):
            _check_without_aws(notes, file, repo)
        else:
            _check_with_stack(notes, target, file, repo)
    return notes.findings


def _check_without_aws(notes: FindingCollector, file: Path, repo: str | None) -> None:
    try:
        loaded = from_file(file)
    except CannotRun as error:
        _report_no_configuration(notes, error)
        return
    credentials = _check_variables(notes.about("Environment"), loaded.config)
    _check_services(notes, loaded, credentials, repo, None)
    notes.about("Stack").unchecked(
        "stack", "The credentials came from variables, so AWS was not asked.", "Add --stack-name or --serve."
    )


def _check_variables(notes: FindingCollector, config: Config) -> Credentials:
    """Checks the variables that `serve` reads, and returns the credentials in them that can be tried."""
    try:
        secrets, missing = read_secrets(os.environ, config.jenkins, signs_people_in(config))
    except CannotRun as error:
        notes.fail("variables", str(error), "Correct it.")
        return {}
    if missing:
        notes.fail("variables", "Some that `serve` needs are not set.", f"Set {'; '.join(missing)}.")
    else:
        notes.ok("variables", "All that `serve` needs are set.")
    usable: Credentials = {"jenkins": secrets.jenkins, "dashboard": secrets.dashboard}
    return {**usable, "github": secrets.github} if all(secrets.github.values()) else usable


def _check_with_stack(notes: FindingCollector, target: Target, file: Path | None, repo: str | None) -> None:
    try:
        with connection.aws_errors():
            stack = connection.connect(target)
    except CannotRun as error:
        fix = "Do as it says. To check without AWS, give --config and set the variables that `serve` reads."
        notes.about("Stack").fail("access", str(error), fix)
        notes.about("GitHub and Jenkins").unchecked("everything", "Their credentials are in the stack.")
        return
    stack_notes = notes.about(f"Stack {stack.name}")
    check_stack(stack_notes, stack)
    with ExitStack() as cleanup:
        try:
            loaded = cleanup.enter_context(configuration(stack, file))
        except CannotRun as error:
            check_secrets(stack_notes, stack, ())
            _report_no_configuration(notes, error)
            return
        credentials = check_secrets(stack_notes, stack, loaded.config.jenkins)
        _check_services(notes, loaded, credentials, repo, stack)


def _report_no_configuration(notes: FindingCollector, error: CannotRun) -> None:
    fix = "Give --config a file that `bellpull check` accepts."
    notes.about("Configuration").fail("file", str(error), fix)
    notes.about("GitHub and Jenkins").unchecked("everything", "There is no configuration to go by.")


def _entries_to_check(loaded: Configuration, repo: str | None) -> dict[str, Repo]:
    configured = loaded.config.repos
    if not repo:
        return configured
    if named := loaded.config.repos_named(repo):
        return {repo.lower(): named[0]}
    raise CannotRun(f"{repo} is not in {loaded.source}, which has {first_few(list(configured), 20)}.")


def _check_services(
    notes: FindingCollector,
    loaded: Configuration,
    credentials: Credentials,
    repo: str | None,
    stack: Stack | None,
) -> None:
    """Checks the configuration, then GitHub, Jenkins and the dashboard."""
    repos = _entries_to_check(loaded, repo)
    notes.about("Configuration").ok("file", f"{loaded.source} is valid.")
    for ignored in loaded.warnings:
        notes.about("Configuration").fail("versions", ignored, _SETTLE_VERSIONS)
    for name, settings in repos.items():
        if warning := flag_warning.warning(settings):
            notes.about("Configuration").warn(f"flags of {name}", warning, flag_warning.FIX)
    try:
        clients = Clients(loaded)
    except CannotRun as error:
        notes.about("Configuration").fail("certificate authority", str(error), "Correct it, or unset it.")
        notes.about("GitHub and Jenkins").unchecked("everything", "No connection could be set up.")
        return
    webhook_url = stack.webhook_url if stack else None
    repos = with_wildcards_filled_in(notes, clients, credentials.get("github"), repos)
    readable_repos = check_github(notes, clients, credentials.get("github"), repos, webhook_url)
    check_jenkins(notes, clients, credentials.get("jenkins", {}), repos, readable_repos)
    dashboard_notes = notes.about("Dashboard")
    if stack:
        check_dashboard(dashboard_notes, clients, stack, credentials.get("github"))
    elif signs_people_in(loaded.config):
        check_sign_in(dashboard_notes, clients, credentials.get("dashboard", {}), credentials.get("github"))
