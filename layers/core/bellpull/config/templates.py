"""`{variable}` templates for job names, status contexts and Jenkins parameters."""

import re
from collections.abc import Mapping

_VARIABLE = re.compile(r"\{([A-Za-z_][\w.-]*)\}")

#: For job names and status contexts.
NAME_VARIABLES = {
    "base": "the base branch",
    "base_slug": "the base branch, with `-` for `/`",
    "repo": "`owner/name`",
    "owner": "the repository's owner",
    "name": "the repository's name",
    "pipeline": "the pipeline's name",
}
PARAMETER_VARIABLES = NAME_VARIABLES | {
    "sha": "the full SHA to test",
    "pr": "the pull request's number",
    "number": "the command's number",
    "run_id": "the same as `BOT_RUN_ID`",
    "options": "the flags and the reuse plan, as JSON",
    "actor": "who asked",
    "author": "the pull request's author",
    "title": "the pull request's title",
    "head_ref": "the head branch",
    "command": "the command, in its clean form",
    "pr_url": "the pull request's page",
    "pr_api_url": "the pull request in GitHub's API",
    "clone_url": "the repository's clone URL",
    "head_clone_url": "the clone URL of the fork, or else of the repository",
}
DEFAULT_PARAMETERS = {
    "BOT_REPO": "{repo}",
    "BOT_PR": "{pr}",
    "BOT_SHA": "{sha}",
    "BOT_BASE_REF": "{base}",
    "BOT_OPTIONS": "{options}",
}
RUN_ID_PARAMETER = "BOT_RUN_ID"


def name_variables(repo: str, base: str, pipeline: str) -> dict[str, str]:
    owner, _, name = repo.partition("/")
    values = {"repo": repo, "owner": owner, "name": name, "pipeline": pipeline}
    return values | {"base": base, "base_slug": base.replace("/", "-")}


def variables_in(template: str) -> list[str]:
    return _VARIABLE.findall(template)


def variables_used_by(parameters: Mapping[str, str]) -> set[str]:
    return {name for template in parameters.values() for name in variables_in(template)}


def fill(template: str, values: Mapping[str, str]) -> str:
    """One pass, so braces inside a value stay as they are."""
    return _VARIABLE.sub(lambda match: values[match[1]], template)
