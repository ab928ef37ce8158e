"""Checks that branch protection or a ruleset requires each pipeline's status, and will accept it."""

from functools import cache
from typing import NamedTuple
from urllib.parse import quote

from bellpull.config import Pipeline, Repo
from bellpull.github import Repository
from bellpull.github.models import Page
from bellpull.http import ServiceError

from . import models
from .findings import FindingCollector
from .plans import plans

_CHECK = "branch protection"
#: GitHub lets a merge queue wait no longer than this.
_LONGEST_QUEUE_HOURS = 6


class _Protection(NamedTuple):
    """What classic protection and the rulesets together demand of one branch."""

    branch: str
    checks: list[models.RequiredCheck]
    merge_queue: models.Rule | None
    #: Why some of the protection could not be read.
    errors: list[str]


def check_protection(
    notes: FindingCollector,
    repository: Repository,
    repo: models.Repository,
    settings: Repo,
    app_id: int | None = None,
) -> bool:
    """Checks each required pipeline, and returns whether a ruleset demands the merge queue.

    `app_id` is None for a token.
    """
    protection_of = cache(lambda branch: _read_protection(repository, branch))
    has_merge_queue = False
    for name, pipeline in settings.pipelines.items():
        if not pipeline.required:
            continue
        for plan in plans(repo.full_name, name, pipeline, repo.default_branch):
            context = plan.filled(pipeline.context)
            if not plan.base or not context:
                notes.unchecked(_CHECK, f"The pipeline {name} names its branches only by pattern.")
                continue
            protection = protection_of(plan.base)
            if protection.merge_queue:
                has_merge_queue = True
            _check_required(notes, protection, context, app_id)
            _check_queue_timeout(notes, protection, context, pipeline)
    return has_merge_queue


def _check_required(
    notes: FindingCollector, protection: _Protection, context: str, app_id: int | None
) -> None:
    checks = [check for check in protection.checks if check.context.lower() == context.lower()]
    if pinned := next((check for check in checks if not check.accepts(app_id)), None):
        source = "Bellpull's App or any source" if app_id else "any source"
        notes.fail(
            _CHECK,
            f"{protection.branch} accepts `{context}` only from the App with the id {pinned.app_id},"
            " so Bellpull's status does not count.",
            f"In the ruleset or branch protection rule, set the source of `{context}` to {source}.",
        )
    elif checks:
        notes.ok(_CHECK, f"{protection.branch} requires `{context}`.")
    elif protection.errors:
        notes.unchecked(_CHECK, f"Whether {protection.branch} requires `{context}`: {protection.errors[0]}")
    else:
        # This is only a warning, since it is how a team tries Bellpull beside its old bot.
        notes.warn(
            _CHECK,
            f"{protection.branch} does not require `{context}`, so untested commits can be merged.",
            f"Add `{context}` to the required status checks of a ruleset or branch protection rule.",
        )


def _check_queue_timeout(
    notes: FindingCollector, protection: _Protection, context: str, pipeline: Pipeline
) -> None:
    queue_minutes = protection.merge_queue.timeout_minutes if protection.merge_queue else None
    if queue_minutes is None:
        return
    build_minutes = round(pipeline.timeout_hours * 60)
    if queue_minutes >= build_minutes:
        notes.ok("merge queue", f"It waits long enough for `{context}` on {protection.branch}.")
        return
    notes.warn(
        "merge queue",
        f"On {protection.branch} it waits {queue_minutes} minutes for `{context}`, but a build may take"
        f" {build_minutes}. A slower build's pull request is dropped from the queue.",
        f"Raise the queue's status check timeout, which can be {_LONGEST_QUEUE_HOURS} hours at most,"
        " or lower `timeout_hours` to match it.",
    )


def _read_protection(repository: Repository, branch: str) -> _Protection:
    """Reads classic protection and the rulesets, each of which shows only at its own endpoint."""
    checks, rules, errors = [], [], []
    try:
        classic = repository.call("GET", f"/branches/{quote(branch)}").parsed(models.Branch)
        checks = classic.checks
        if classic.protected and not classic.protection:
            errors.append("GitHub does not show its protection.")
    except ServiceError as error:
        errors.append(str(error))
    try:
        response = repository.call("GET", f"/rules/branches/{quote(branch)}", params={"per_page": 100})
        rules = response.parsed(Page[models.Rule]).root
    except ServiceError as error:
        errors.append(str(error))
    checks += [check for rule in rules for check in rule.checks]
    merge_queue = next((rule for rule in rules if rule.type == "merge_queue"), None)
    return _Protection(branch, checks, merge_queue, errors)
