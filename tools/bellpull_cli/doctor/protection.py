"""Checks that branch protection or a ruleset requires each pipeline's status."""

from functools import cache
from typing import NamedTuple
from urllib.parse import quote

from bellpull.config import Repo
from bellpull.github import Repository
from bellpull.github.shapes import Page
from bellpull.http import ServiceError

from . import shapes
from .findings import Notes
from .plans import plans

_CHECK = "branch protection"


class _Guard(NamedTuple):
    contexts: set[str]
    merge_queue: bool
    #: Why part of it could not be read.
    errors: list[str]


def check_protection(notes: Notes, repository: Repository, repo: shapes.Repository, settings: Repo) -> bool:
    """Returns whether a ruleset was seen to demand the merge queue."""
    guard_of, merge_queue = cache(lambda branch: _guard(repository, branch)), False
    for name, pipeline in settings.pipelines.items():
        for plan in plans(repo.full_name, name, pipeline, repo.default_branch) if pipeline.required else ():
            context = plan.filled(pipeline.context)
            if not plan.base or not context:
                notes.unchecked(_CHECK, f"The pipeline {name} names its branches only by pattern.")
                continue
            guard = guard_of(plan.base)
            merge_queue |= guard.merge_queue
            if context.lower() in guard.contexts:
                notes.ok(_CHECK, f"{plan.base} requires `{context}`.")
            elif guard.errors:
                notes.unchecked(_CHECK, f"Whether {plan.base} requires `{context}`: {guard.errors[0]}")
            else:
                # Only a warning: that is how a team tries Bellpull beside its old bot.
                notes.warn(
                    _CHECK,
                    f"{plan.base} does not require `{context}`, so untested commits can be merged.",
                    f"Add `{context}` to the required status checks of a ruleset or branch protection rule.",
                )
    return merge_queue


def _guard(repository: Repository, branch: str) -> _Guard:
    """Each kind of protection shows only at its own endpoint."""
    contexts, rules, errors = [], [], []
    try:
        found = repository.call("GET", f"/branches/{quote(branch)}").parsed(shapes.Branch)
        contexts = found.contexts
        errors += ["GitHub does not show its protection."] if found.protected and not found.protection else []
    except ServiceError as error:
        errors.append(str(error))
    try:
        answer = repository.call("GET", f"/rules/branches/{quote(branch)}", params={"per_page": 100})
        rules = answer.parsed(Page[shapes.Rule]).root
    except ServiceError as error:
        errors.append(str(error))
    contexts += [context for rule in rules for context in rule.contexts]
    return _Guard(set(map(str.lower, contexts)), any(rule.type == "merge_queue" for rule in rules), errors)
