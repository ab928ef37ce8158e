"""Checks each Jenkins server's credentials and plugins, and then its jobs."""

from collections.abc import Mapping
from typing import Any

from bellpull.config import Repo
from bellpull.http import ServiceError
from bellpull.jenkins.api import Jenkins, JenkinsRejected
from bellpull.jenkins.models import JenkinsModel
from bellpull.records.observations import Fault
from bellpull.replies.faults import explanation

from ..operating.clients import Clients
from ..operating.jenkins_login import BadLogin, has_user_and_token, sign_in
from . import models
from .findings import FindingCollector
from .github import NETWORK_ADVICE
from .jobs import check_jobs
from .plans import Plan, plans


class _Plugin(JenkinsModel):
    short_name: str
    active: bool = True


class _Plugins(JenkinsModel):
    plugins: tuple[_Plugin, ...]


def check_jenkins(
    notes: FindingCollector,
    clients: Clients,
    secret: Mapping[str, Any],
    repos: Mapping[str, Repo],
    seen: Mapping[str, models.Repository],
) -> None:
    """Checks each server that a pipeline or its children use.

    `seen` holds the repositories that GitHub showed, by name.
    """
    planned = _all_plans(repos, seen)
    for server in dict.fromkeys(server for plan in planned for server in plan.servers):
        server_notes = notes.about(f"Jenkins {server}")
        jenkins = clients.jenkins(server, secret.get(server))
        if not has_user_and_token(secret.get(server)) or not _check_login(server_notes, jenkins, server):
            server_notes.unchecked("plugins and jobs", "They need a connection and working credentials.")
            continue
        own_plans = [plan for plan in planned if plan.pipeline.server == server]
        with server_notes.attempt("plugins"):
            _check_plugins(server_notes, jenkins, any(map(_reads_git_data, own_plans)))
        server_notes.unchecked(
            "Build and Cancel permissions",
            "Jenkins tells only when a build is started or stopped.",
            "Try `run` and then `kill` on a pull request.",
        )
        for plan in planned:
            check_jobs(notes, jenkins, plan, server)


def _all_plans(repos: Mapping[str, Repo], readable_repos: Mapping[str, models.Repository]) -> list[Plan]:
    planned: list[Plan] = []
    for name, settings in repos.items():
        on_github = readable_repos.get(name)
        full_name = on_github.full_name if on_github else name
        default_branch = on_github.default_branch if on_github else None
        for pipeline_name, pipeline in settings.pipelines.items():
            planned += plans(full_name, pipeline_name, pipeline, default_branch)
    return planned


def _reads_git_data(plan: Plan) -> bool:
    return plan.pipeline.verify_commit and not plan.pipeline.is_multibranch


def _check_login(notes: FindingCollector, jenkins: Jenkins, server: str) -> bool:
    """Tries the credentials, and returns whether they work."""
    try:
        notes.ok("credentials", f"Signed in to {jenkins.server.url} as {sign_in(jenkins)}.")
    except BadLogin as error:
        fix = f"Store a valid user and API token: `bellpull setup --replace-jenkins {server}`"
        notes.fail("credentials", str(error), f"{fix}, or the variables that `serve` reads.")
    except JenkinsRejected as rejection:
        fix = "Check that `url` is Jenkins's root, and grant the user Overall/Read."
        if rejection.fault.cause == "redirected":
            fix = explanation(rejection.fault, "", server)
        notes.fail("connection", f"{jenkins.server.url} answered {rejection.status}.", fix)
    except ServiceError as error:
        fix = explanation(Fault(cause="unreachable"), "", server)
        notes.fail("connection", str(error), f"{fix} This check calls from your machine. {NETWORK_ADVICE}")
    else:
        return True
    return False


def _check_plugins(notes: FindingCollector, jenkins: Jenkins, verifies_commit: bool) -> None:
    try:
        listed = jenkins.get("/pluginManager/api/json", _Plugins, tree="plugins[shortName,active]")
    except JenkinsRejected:
        notes.unchecked(
            "plugins",
            "The user may not list them, and Bellpull does not need it to.",
            "Look for junit and pipeline-graph-view. With only pipeline-stage-view, a failed, aborted or"
            " partial build gives for reuse only the stages that `reusable_stages` names.",
        )
        return
    active = {plugin.short_name for plugin in listed.plugins if plugin.active}
    _check_stage_plugins(notes, active)
    if "junit" in active:
        notes.ok("plugins", "junit is active.")
    else:
        notes.warn("plugins", "junit is missing. Failed tests are not named.", "Install junit.")
    if verifies_commit and "git" not in active:
        notes.fail("plugins", "git is missing, and `verify_commit` reads its data.", "Install git.")


def _check_stage_plugins(notes: FindingCollector, active: set[str]) -> None:
    if "pipeline-graph-view" in active:
        notes.ok("plugins", "pipeline-graph-view is active.")
        return
    if "pipeline-stage-view" in active:
        loss = (
            "Stage View can show a stage as passed although a stage inside it failed. So a failed, aborted"
            " or partial build gives for reuse only the stages that `reusable_stages` names."
        )
    else:
        loss = "Stages are neither reported nor reused."
    fix = "Install Pipeline Graph View (pipeline-graph-view)."
    notes.warn("plugins", f"pipeline-graph-view is missing. {loss}", fix)
