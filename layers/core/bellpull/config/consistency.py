"""Finds settings that are each well formed, but do not fit together."""

import re
from collections.abc import Iterator
from typing import Any

from bellpull.commands.flags import BUILT_IN_FLAGS, Flag, Rule
from bellpull.commands.grammar import VERBS
from bellpull.commands.similarity import nearest
from bellpull.config.limits import MAX_PIPELINES, MAX_PLAN_BYTES, plan_bytes
from bellpull.config.mistakes import KeyPath, Mistake
from bellpull.config.model import Config, Pipeline, Repo
from bellpull.config.templates import NAME_VARIABLES, PARAMETER_VARIABLES, RUN_ID_PARAMETER, variables_in

_RESERVED_PARAMETERS = (RUN_ID_PARAMETER, "delay", "token", "cause")
_RESERVED_FLAGS = ["help", "commit", "target-branch", "github-pr-api-url", "reuse-build", "reuse-stage-list"]
#: Settings in which any character may be meant.
_PROSE: dict[str, Any] = {
    "contact": True,
    "redact": True,
    "infrastructure": True,
    "flags": {"__all__": {"help"}},
}


def inconsistencies(config: Config) -> Iterator[Mistake]:
    if not config.repos:
        yield Mistake(("repos",), 'is empty. Add [repos."owner/name"] with a job')
    ids = [repo.id for repo in config.repos.values()]
    for name, repo in config.repos.items():
        if repo.id is not None and ids.count(repo.id) > 1:
            yield Mistake(("repos", name, "id"), "is another repository's too. Give each its own")
        yield from _check_repo(config, name)
        yield from _check_spaces(repo.model_dump(exclude=_PROSE), ("repos", name))


def _check_spaces(value: object, here: KeyPath) -> Iterator[Mistake]:
    """A name copied from a web page can look right, and match nothing."""
    if isinstance(value, dict):
        for key in value:
            yield from _check_spaces(value[key], (*here, key))
    elif isinstance(value, tuple):
        for item in value:
            yield from _check_spaces(item, here)
    elif isinstance(value, str) and re.search("[\u00a0\u200b\u202f\u2060\ufeff]", value):
        yield Mistake(here, "holds an invisible or non-breaking space. Retype it")


def _check_repo(config: Config, name: str) -> Iterator[Mistake]:
    repo = config.repos[name]
    here = ("repos", name)
    guarded = [verb.name for verb in VERBS if not verb.public]
    for verb, rule in repo.access.items():
        if verb not in guarded:
            yield Mistake((*here, "access", verb), f"must be one of: {', '.join(guarded)}")
        yield from _check_rule(rule, (*here, "access", verb))
    for flag in repo.flags.values():
        yield from _check_flag(flag, repo, (*here, "flags", flag.name))
    yield from _check_size(repo, here)
    contexts: list[str] = []
    for key, pipeline in repo.pipelines.items():
        there = (*here, "pipelines", key)
        if pipeline.server not in config.jenkins:
            yield Mistake(
                (*there, "server"), f"must name a server under [jenkins]: {', '.join(config.jenkins)}"
            )
        context = pipeline.context.replace("{pipeline}", key).lower()
        if context in contexts:
            yield Mistake((*there, "context"), "is another pipeline's too. Give each its own")
        contexts.append(context)
        if pipeline.infrastructure_retries and not repo.infrastructure:
            yield Mistake((*there, "infrastructure_retries"), "has no effect. Set infrastructure as well")
        yield from _check_templates(pipeline, repo, there)


def _check_size(repo: Repo, here: KeyPath) -> Iterator[Mistake]:
    if len(repo.pipelines) > MAX_PIPELINES:
        advice = f"has {len(repo.pipelines)} pipelines, and the limit is {MAX_PIPELINES}. Combine some"
        yield Mistake((*here, "pipelines"), advice)
    elif (size := plan_bytes(repo.pipelines.values())) > MAX_PLAN_BYTES:
        advice = (
            f"needs {size // 1000} kB to record a run of all its pipelines, and the limit is"
            f" {MAX_PLAN_BYTES // 1000} kB. Use fewer or shorter parameters and child_jobs, or fewer retries"
        )
        yield Mistake(here, advice)


def _check_rule(rule: Rule | None, here: KeyPath) -> Iterator[Mistake]:
    if rule and not all(re.fullmatch(r"@?[\w.-]+(/[\w.-]+)?", team) for team in rule.teams):
        yield Mistake((*here, "teams"), 'must hold slugs, such as "acme/ci-admins"')
    if rule and rule.label is not None and not rule.label.strip():
        yield Mistake((*here, "label"), "is empty, so it would guard nothing. Name a label, or remove it")


def _check_flag(flag: Flag, repo: Repo, here: KeyPath) -> Iterator[Mistake]:
    if flag.name in _RESERVED_FLAGS or not re.fullmatch("[a-z][a-z0-9-]*", flag.name):
        yield Mistake(here, "needs another name: lower case with dashes, and not a reserved one")
    if flag.needs_one and flag.needs_one not in (
        name for name, one in repo.flags.items() if one.value == "list"
    ):
        if flag.needs_one in BUILT_IN_FLAGS and flag.needs_one not in repo.flags:
            advice = f"leaves --{flag.name} without --{flag.needs_one}, which it needs. Drop both, or neither"
            yield Mistake((*here[:2], "drop_flags"), advice)
        else:
            yield Mistake((*here, "needs_one"), 'must name a list flag, such as "stage-list"')
    if set(flag.conflicts) - (repo.flags | BUILT_IN_FLAGS).keys() or flag.name in flag.conflicts:
        yield Mistake((*here, "conflicts"), 'must name other flags, without dashes, such as ["post-merge"]')
    if flag.value == "switch" and (flag.choices or flag.names_stages):
        yield Mistake((*here, "value"), 'is "switch", which takes no values. Set it to "list" or "text"')
    if isinstance(flag.partial, tuple) and flag.value == "switch":
        yield Mistake((*here, "partial"), "must be true or false, because a switch has no values")
    elif isinstance(flag.partial, tuple) and flag.choices and not set(flag.partial) <= set(flag.choices):
        yield Mistake((*here, "partial"), f"must hold only its choices: {', '.join(flag.choices)}")
    yield from _check_rule(flag.access, (*here, "access"))


def _check_templates(pipeline: Pipeline, repo: Repo, here: KeyPath) -> Iterator[Mistake]:
    names = [("job", pipeline.job), ("context", pipeline.context), ("base_job", pipeline.base_job or "")]
    for key, template in [*names, *(("child_jobs", job) for job in pipeline.child_jobs)]:
        yield from _check_variables(template, list(NAME_VARIABLES), (*here, key))
    known = [*PARAMETER_VARIABLES, *(f"flag.{flag.key}" for flag in repo.flags.values())]
    for key, template in pipeline.parameters.items():
        if key in _RESERVED_PARAMETERS and (key, template) != (RUN_ID_PARAMETER, "{run_id}"):
            yield Mistake((*here, "parameters", key), "is reserved. Remove or rename it")
        yield from _check_variables(template, known, (*here, "parameters", key))
    if "sha" not in pipeline.variables:
        yield Mistake((*here, "parameters"), "does not tell Jenkins the commit. Put {sha} in one of them")


def _check_variables(template: str, known: list[str], here: KeyPath) -> Iterator[Mistake]:
    for variable in variables_in(template):
        if f"${{{variable}}}" in template or f"{{{{{variable}}}}}" in template:
            yield Mistake(
                here, "has another tool's kind of variable. Write it like {sha}: no $, single braces"
            )
            continue
        if variable not in known:
            choices = ", ".join(f"{{{name}}}" for name in nearest(variable, known) or known)
            yield Mistake(here, f"has the unknown variable {{{variable}}}. Use {choices}")
