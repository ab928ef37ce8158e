"""Finds settings that are each well formed, but do not fit together."""

import re
from collections.abc import Iterator
from itertools import combinations
from typing import Any

from bellpull.commands.flags import BUILT_IN_FLAGS, Flag, Rule
from bellpull.commands.grammar import VERBS
from bellpull.commands.similarity import nearest
from bellpull.config import globs
from bellpull.config.alias_checks import alias_mistakes
from bellpull.config.limits import MAX_PIPELINES, MAX_PLAN_BYTES, plan_bytes
from bellpull.config.mistakes import KeyPath, Mistake
from bellpull.config.model import SOLE_PIPELINE, Config, Repo
from bellpull.config.pipeline import Pipeline
from bellpull.config.templates import NAME_VARIABLES, PARAMETER_VARIABLES, RUN_ID_PARAMETER, variables_in
from bellpull.registry import is_wildcard

_RESERVED_PARAMETERS = (RUN_ID_PARAMETER, "delay", "token", "cause")
_RESERVED_FLAGS = ["help", "commit", "target-branch", "github-pr-api-url", "reuse-build", "reuse-stage-list"]
#: Any character may be meant in these settings. They are written as pydantic's `exclude` takes them.
_FREE_TEXT_SETTINGS: dict[str, Any] = {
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
        yield from _check_spaces(repo.model_dump(exclude=_FREE_TEXT_SETTINGS), ("repos", name))


def _check_spaces(value: object, path: KeyPath) -> Iterator[Mistake]:
    """Finds invisible and non-breaking spaces. A name copied with one looks right, but matches nothing."""
    if isinstance(value, dict):
        for key in value:
            yield from _check_spaces(value[key], (*path, key))
    elif isinstance(value, tuple):
        for item in value:
            yield from _check_spaces(item, path)
    elif isinstance(value, str) and re.search("[\u00a0\u200b\u202f\u2060\ufeff]", value):
        yield Mistake(path, "holds an invisible or non-breaking space. Retype it")


def _check_repo(config: Config, name: str) -> Iterator[Mistake]:
    repo = config.repos[name]
    path = ("repos", name)
    restricted_verbs = [verb.name for verb in VERBS if not verb.public]
    for verb, rule in repo.access.items():
        if verb not in restricted_verbs:
            yield Mistake((*path, "access", verb), f"must be one of: {', '.join(restricted_verbs)}")
        if rule.values:
            yield Mistake((*path, "access", verb, "values"), "belongs to the access rule of a flag. Move it")
        yield from _check_rule(rule, (*path, "access", verb))
    for flag in repo.flags.values():
        yield from _check_flag(flag, repo, (*path, "flags", flag.name))
    yield from _check_size(repo, path)
    yield from alias_mistakes(repo.grammar, (*path, "aliases"))
    yield from _check_contexts(repo, path)
    for key, pipeline in repo.pipelines.items():
        pipeline_path = (*path, "pipelines", key)
        if pipeline.server not in config.jenkins:
            yield Mistake(
                (*pipeline_path, "server"), f"must name a server under [jenkins]: {', '.join(config.jenkins)}"
            )
        if pipeline.pool is not None and pipeline.pool not in config.pools:
            pools = ", ".join(config.pools) or "there is none yet"
            yield Mistake((*pipeline_path, "pool"), f"must name a table under [pools]: {pools}")
        if pipeline.when == "named" and list(repo.pipelines) == [SOLE_PIPELINE]:
            advice = (
                'is "named", but the pipeline has no name. Use "asked", or put the job under pipelines.NAME'
            )
            yield Mistake((*pipeline_path, "when"), advice)
        if not all(label.strip() for label in pipeline.labels):
            yield Mistake((*pipeline_path, "labels"), "holds an empty label. Remove it")
        if pipeline.infrastructure_retries and not repo.infrastructure:
            yield Mistake(
                (*pipeline_path, "infrastructure_retries"), "has no effect. Set infrastructure as well"
            )
        yield from _check_kind(pipeline, pipeline_path, is_wildcard(name))
        yield from _check_templates(pipeline, repo, pipeline_path)


def _check_contexts(repo: Repo, path: KeyPath) -> Iterator[Mistake]:
    """Pipelines may share a context only if no base branch has both. The dispatcher checks that again."""
    contexts = {key: one.context.replace("{pipeline}", key).lower() for key, one in repo.pipelines.items()}
    for first, second in combinations(list(repo.pipelines)[:MAX_PIPELINES], 2):
        if contexts[first] != contexts[second]:
            continue
        key = (*path, "pipelines", second, "context")
        branches = repo.pipelines[first].branches, repo.pipelines[second].branches
        if not all(branches):
            yield Mistake(key, "is another pipeline's too. Give each its own, or branches of its own")
        elif branch := globs.common_name(*branches):
            yield Mistake(key, f"is that of {first} too, and both apply to a branch such as {branch}")


def _check_kind(pipeline: Pipeline, path: KeyPath, is_for_many: bool) -> Iterator[Mistake]:
    if pipeline.is_multibranch and is_for_many and {"name", "repo"}.isdisjoint(variables_in(pipeline.job)):
        yield Mistake(
            (*path, "job"), "names a multibranch project, which serves one repository. Put {name} in it"
        )
    if pipeline.is_multibranch and re.search(r"/PR-\d+(-head|-merge)?$", pipeline.job):
        yield Mistake(
            (*path, "job"), "names one pull request's job. Name the multibranch project that holds it"
        )


def _check_size(repo: Repo, path: KeyPath) -> Iterator[Mistake]:
    if len(repo.pipelines) > MAX_PIPELINES:
        advice = f"has {len(repo.pipelines)} pipelines, and the limit is {MAX_PIPELINES}. Combine some"
        yield Mistake((*path, "pipelines"), advice)
    elif (size := plan_bytes(repo.pipelines.values())) > MAX_PLAN_BYTES:
        advice = (
            f"needs {size // 1000} kB to record a run of all its pipelines, and the limit is"
            f" {MAX_PLAN_BYTES // 1000} kB. Use fewer or shorter parameters and child_jobs, or fewer retries"
        )
        yield Mistake(path, advice)


def _check_rule(rule: Rule | None, path: KeyPath) -> Iterator[Mistake]:
    if rule and not all(re.fullmatch(r"@?[\w.-]+(/[\w.-]+)?", team) for team in rule.teams):
        yield Mistake((*path, "teams"), 'must hold slugs, such as "acme/ci-admins"')
    if rule and rule.label is not None and not rule.label.strip():
        yield Mistake((*path, "label"), "is empty, so it would guard nothing. Name a label, or remove it")


def _check_flag(flag: Flag, repo: Repo, path: KeyPath) -> Iterator[Mistake]:
    if flag.name in _RESERVED_FLAGS or not re.fullmatch("[a-z][a-z0-9-]*", flag.name):
        yield Mistake(path, "needs another name: lower case with dashes, and not a reserved one")
    yield from _check_needed_flag(flag, repo, path)
    unknown_conflicts = set(flag.conflicts) - (repo.flags | BUILT_IN_FLAGS).keys()
    if unknown_conflicts or flag.name in flag.conflicts:
        yield Mistake((*path, "conflicts"), 'must name other flags, without dashes, such as ["post-merge"]')
    if flag.value == "switch" and (flag.choices or flag.names_stages):
        yield Mistake((*path, "value"), 'is "switch", which takes no values. Set it to "list" or "text"')
    if isinstance(flag.partial, tuple):
        if flag.value == "switch":
            yield Mistake((*path, "partial"), "must be true or false, because a switch has no values")
        elif flag.choices and not set(flag.partial) <= set(flag.choices):
            yield Mistake((*path, "partial"), f"must hold only its choices: {', '.join(flag.choices)}")
    if flag.access and flag.access.values and (advice := _why_values_guard_nothing(flag, flag.access, repo)):
        yield Mistake((*path, "access", "values"), advice)
    yield from _check_rule(flag.access, (*path, "access"))


def _why_values_guard_nothing(flag: Flag, rule: Rule, repo: Repo) -> str | None:
    if flag.value == "switch":
        return "can match nothing, because a switch has no values"
    if not rule.names_people and not rule.label:
        return "guards nothing. Add a role, teams, users or a label"
    known = repo.stages if flag.names_stages else flag.choices
    if known and not rule.applies_to(known):
        return "matches none of the values that the flag takes. Correct it"
    return None


def _check_needed_flag(flag: Flag, repo: Repo, path: KeyPath) -> Iterator[Mistake]:
    """Checks that `needs_one` names a list flag that the repository has."""
    if not flag.needs_one:
        return
    needed = repo.flags.get(flag.needs_one)
    if needed and needed.value == "list":
        return
    if not needed and flag.needs_one in BUILT_IN_FLAGS:
        repo_path = path[:2]
        advice = f"leaves --{flag.name} without --{flag.needs_one}, which it needs. Drop both, or neither"
        yield Mistake((*repo_path, "drop_flags"), advice)
    else:
        yield Mistake((*path, "needs_one"), 'must name a list flag, such as "stage-list"')


def _check_templates(pipeline: Pipeline, repo: Repo, path: KeyPath) -> Iterator[Mistake]:
    names = [("job", pipeline.job), ("context", pipeline.context), ("base_job", pipeline.base_job or "")]
    for key, template in [*names, *(("child_jobs", job) for job in pipeline.child_jobs)]:
        yield from _check_variables(template, list(NAME_VARIABLES), (*path, key))
    known = [*PARAMETER_VARIABLES, *(f"flag.{flag.key}" for flag in repo.flags.values())]
    for key, template in pipeline.parameters.items():
        restates_run_id = key == RUN_ID_PARAMETER and template == "{run_id}"
        if key in _RESERVED_PARAMETERS and not restates_run_id:
            yield Mistake((*path, "parameters", key), "is reserved. Remove or rename it")
        yield from _check_variables(template, known, (*path, "parameters", key))
    if "sha" not in pipeline.variables and not pipeline.is_multibranch:
        yield Mistake((*path, "parameters"), "does not tell Jenkins the commit. Put {sha} in one of them")


def _check_variables(template: str, known: list[str], path: KeyPath) -> Iterator[Mistake]:
    for variable in variables_in(template):
        placeholder = "{" + variable + "}"
        if "$" + placeholder in template or "{" + placeholder + "}" in template:
            yield Mistake(
                path, "has another tool's kind of variable. Write it like {sha}: no $, single braces"
            )
            continue
        if variable not in known:
            choices = ", ".join(f"{{{name}}}" for name in nearest(variable, known) or known)
            yield Mistake(path, f"has the unknown variable {placeholder}. Use {choices}")
