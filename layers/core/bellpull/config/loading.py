"""Validates the expanded document, and words each mistake as file, key and fix."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from bellpull import config_file
from bellpull.commands.errors import nearest
from bellpull.commands.flags import Flag, Rule
from bellpull.commands.grammar import VERBS
from bellpull.config.model import SOLE_PIPELINE, Config, GitHub, Pipeline, Repo, ReusePipeline, Server
from bellpull.config.shorthand import KeyPath, Mistake, expand
from bellpull.config_file import ConfigError
from bellpull.templates import NAME_VARIABLES, PARAMETER_VARIABLES, RUN_ID_PARAMETER, variables_in
from bellpull.value import Setting

_RESERVED_PARAMETERS = (RUN_ID_PARAMETER, "delay", "token", "cause")
_RESERVED_FLAGS = ["help", "commit", "target-branch", "github-pr-api-url", "reuse-build", "reuse-stage-list"]
_EXPECTED = {
    "bool": "true or false",
    "tuple": 'a list, such as ["a", "b"]',
    "string": "text in quotes",
    "int": "a whole number",
    "float": "a number",
    "dict": "a table",
    "model": "a table",
}


def load(path: Path) -> Config:
    return from_document(config_file.read(path), str(path))


def from_document(document: dict[str, Any], source: str = "bellpull.toml") -> Config:
    try:
        config = Config.model_validate(expand(document))
    except Mistake as mistake:
        mistakes = [mistake]
    except ValidationError as error:
        mistakes = [Mistake(detail["loc"], _advice(detail)) for detail in error.errors()]
    else:
        mistakes = [found for name in config.repos for found in _cross_check(config, name)]
        if not mistakes:
            return config
    lines = (f"{source}: {_key(mistake.key, document)}: {mistake.advice}." for mistake in mistakes)
    raise ConfigError("\n".join(dict.fromkeys(lines)))


def _advice(detail: ErrorDetails) -> str:
    key, kind = str(detail["loc"][-1]), detail["type"]
    if kind == "extra_forbidden":
        return _unknown_key(key, detail["loc"])
    if kind == "missing":
        examples = {"jenkins": "[jenkins.main] with a url", "repos": '[repos."owner/name"] with a job'}
        return "is missing. Add " + examples.get(key, f'{key} = "…"')
    if expected := _EXPECTED.get(kind.split("_")[0]):
        return f"must be {expected}"
    return detail["msg"].removeprefix("Value error, ").replace("Input should", "must")


def _unknown_key(key: str, path: KeyPath) -> str:
    if re.search("token|secret|password|private|^user$", key):
        return "is not a setting. Remove it; credentials go in Secrets Manager, never in this file"
    tables: dict[str, type[Setting]] = {
        "github": GitHub,
        "jenkins": Server,
        "access": Rule,
        "reuse_pipeline": ReusePipeline,
        "flags": Flag,
        "pipelines": Pipeline,
    }
    table = next((tables[str(part)] for part in reversed(path[:-1]) if part in tables), None)
    if table:
        known = list(table.model_fields)
    elif len(path) == 1:
        known = [*Config.model_fields, "defaults"]
    else:
        known = [*Repo.model_fields, *Pipeline.model_fields, "flag_set", "drop_flags"]
    if close := nearest(key, known):
        return f"is not a setting. The nearest is {close[0]}"
    if key in Config.model_fields:
        return "is not a setting of this table. Move it to the top of the file"
    return f"is not a setting. Remove it, or use one of: {', '.join(known)}"


def _key(path: KeyPath, document: dict[str, Any]) -> str:
    """The key as the user wrote it: before the shorthand was expanded, and where it was inherited from."""
    parts = [str(part) for part in path if not re.search(r"\[|^bool$", str(part))]
    if parts[2:4] == ["pipelines", SOLE_PIPELINE]:
        del parts[2:4]
    if len(parts) > 2 and parts[0] == "repos":
        parts[1] = next((name for name in document["repos"] if name.lower() == parts[1]), parts[1])
        if parts[2] not in document["repos"].get(parts[1], {}) and parts[2] in document.get("defaults", {}):
            parts[:2] = ["defaults"]
    return ".".join(part if re.fullmatch(r"[\w-]+", part) else f'"{part}"' for part in parts)


def _cross_check(config: Config, name: str) -> Iterator[Mistake]:
    repo = config.repos[name]
    here = ("repos", name)
    guarded = [verb.name for verb in VERBS if not verb.public]
    for verb, rule in repo.access.items():
        if verb not in guarded:
            yield Mistake((*here, "access", verb), f"must be one of: {', '.join(guarded)}")
        yield from _check_rule(rule, (*here, "access", verb))
    for flag in repo.flags.values():
        yield from _check_flag(flag, repo, (*here, "flags", flag.name))
    contexts: list[str] = []
    for key, pipeline in repo.pipelines.items():
        there = (*here, "pipelines", key)
        if pipeline.server not in config.jenkins:
            yield Mistake((*there, "server"), f"must name one of the servers: {', '.join(config.jenkins)}")
        context = pipeline.context.replace("{pipeline}", key).lower()
        if context in contexts:
            yield Mistake((*there, "context"), "is another pipeline's too. Give each its own")
        contexts.append(context)
        if pipeline.infrastructure_retries and not repo.infrastructure:
            yield Mistake((*there, "infrastructure_retries"), "has no effect. Set infrastructure as well")
        yield from _check_templates(pipeline, repo, there)


def _check_rule(rule: Rule | None, here: KeyPath) -> Iterator[Mistake]:
    if rule and not all(re.fullmatch(r"@?[\w.-]+(/[\w.-]+)?", team) for team in rule.teams):
        yield Mistake((*here, "teams"), 'must hold slugs, such as "acme/ci-admins"')


def _check_flag(flag: Flag, repo: Repo, here: KeyPath) -> Iterator[Mistake]:
    if flag.name in _RESERVED_FLAGS or not re.fullmatch("[a-z][a-z0-9-]*", flag.name):
        yield Mistake(here, "needs another name: lower case with dashes, and not a reserved one")
    if flag.needs_one and flag.needs_one not in repo.flags:
        yield Mistake(here, f"needs --{flag.needs_one}, which is not a flag here. Drop both, or neither")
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
    if not any("sha" in variables_in(template) for template in pipeline.parameters.values()):
        yield Mistake((*here, "parameters"), "does not tell Jenkins the commit. Put {sha} in one of them")


def _check_variables(template: str, known: list[str], here: KeyPath) -> Iterator[Mistake]:
    for variable in variables_in(template):
        if variable not in known:
            choices = ", ".join(f"{{{name}}}" for name in nearest(variable, known) or known)
            yield Mistake(here, f"has the unknown variable {{{variable}}}. Use {choices}")
