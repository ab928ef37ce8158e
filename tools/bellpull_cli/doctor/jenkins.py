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
from .findings import Notes
from .github import NETWORK
from .jobs import check_jobs
from .plans import Plan, plans


class _Plugin(JenkinsModel):
    short_name: str
    active: bool = True


class _Plugins(JenkinsModel):
    plugins: tuple[_Plugin, ...]


def check_jenkins(
    notes: Notes,
    clients: Clients,
    secret: Mapping[str, Any],
    repos: Mapping[str, Repo],
    seen: Mapping[str, models.Repository],
) -> None:
    planned: list[Plan] = []
    for name, settings in repos.items():
        repo, branch = (seen[name].full_name, seen[name].default_branch) if name in seen else (name, None)
        for key, pipeline in settings.pipelines.items():
            planned += plans(repo, key, pipeline, branch)
    for server in dict.fromkeys(plan.pipeline.server for plan in planned):
        own, jenkins = notes.about(f"Jenkins {server}"), clients.jenkins(server, secret.get(server))
        if not has_user_and_token(secret.get(server)) or not _signs_in(own, jenkins, server):
            own.unchecked("plugins and jobs", "They need a connection and working credentials.")
            continue
        its_plans = [plan for plan in planned if plan.pipeline.server == server]
        with own.attempt("plugins"):
            _plugins(own, jenkins, any(plan.pipeline.verify_commit for plan in its_plans))
        own.unchecked(
            "Build and Cancel permissions",
            "Jenkins tells only when a build is started or stopped.",
            "Try `run` and then `kill` on a pull request.",
        )
        for plan in its_plans:
            check_jobs(notes, jenkins, plan)


def _signs_in(notes: Notes, jenkins: Jenkins, server: str) -> bool:
    try:
        notes.ok("credentials", f"Signed in to {jenkins.server.url} as {sign_in(jenkins)}.")
    except BadLogin as error:
        fix = f"Store a valid user and API token: `bellpull setup --replace-jenkins {server}`"
        notes.fail("credentials", str(error), f"{fix}, or the variables that `serve` reads.")
    except JenkinsRejected as refusal:
        fix = "Check that `url` is Jenkins's root, and grant the user Overall/Read."
        if refusal.fault.cause == "redirected":
            fix = explanation(refusal.fault, "", server)
        notes.fail("connection", f"{jenkins.server.url} answered {refusal.status}.", fix)
    except ServiceError as error:
        fix = explanation(Fault(cause="unreachable"), "", server)
        notes.fail("connection", str(error), f"{fix} This check calls from your machine. {NETWORK}")
    else:
        return True
    return False


def _plugins(notes: Notes, jenkins: Jenkins, verifies_commit: bool) -> None:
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
    _stage_plugins(notes, active)
    if "junit" in active:
        notes.ok("plugins", "junit is active.")
    else:
        notes.warn("plugins", "junit is missing. Failed tests are not named.", "Install junit.")
    if verifies_commit and "git" not in active:
        notes.fail("plugins", "git is missing, and `verify_commit` reads its data.", "Install git.")


def _stage_plugins(notes: Notes, active: set[str]) -> None:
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
