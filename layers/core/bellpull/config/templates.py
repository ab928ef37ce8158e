"""`{variable}` templates for job names, status contexts and Jenkins parameters."""

import re
from collections.abc import Mapping

_VARIABLE = re.compile(r"\{([A-Za-z_][\w.-]*)\}")

#: Job names and status contexts may use these variables. Each text is the variable's entry in the manual.
NAME_VARIABLES = {
    "base": "This is the name of the base branch.",
    "base_slug": "This is the name of the base branch, with each `/` replaced by `-`.",
    "repo": "This is the repository's full name, as `owner/name`.",
    "owner": "This is the user or organisation that owns the repository.",
    "name": "This is the repository's name, without its owner.",
    "pipeline": "This is the pipeline's name.",
}
#: Jenkins parameters may use these, and `{flag.KEY}` for each flag.
PARAMETER_VARIABLES = NAME_VARIABLES | {
    "sha": "This is the full SHA of the commit to test.",
    "pr": "This is the pull request's number.",
    "number": "This is the number that Bellpull gave the command.",
    "run_id": "This is the run's id, which `BOT_RUN_ID` also holds.",
    "options": "This is a JSON object that holds the command's flags and says what to reuse.",
    "actor": "This is the login of whoever asked for the run.",
    "author": "This is the login of the pull request's author.",
    "title": "This is the pull request's title.",
    "head_ref": "This is the name of the pull request's head branch.",
    "command": "This is the command, rewritten in its standard form.",
    "pr_url": "This is the address of the pull request's web page.",
    "pr_api_url": "This is the address of the pull request in GitHub's API.",
    "clone_url": "This is the repository's clone URL.",
    "head_clone_url": "This is the fork's clone URL, or the repository's if there is no fork.",
}
DEFAULT_PARAMETERS = {
    "BOT_REPO": "{repo}",
    "BOT_PR": "{pr}",
    "BOT_SHA": "{sha}",
    "BOT_BASE_REF": "{base}",
    "BOT_OPTIONS": "{options}",
}
RUN_ID_PARAMETER = "BOT_RUN_ID"


def with_run_id(parameters: Mapping[str, str]) -> dict[str, str]:
    """Returns a pipeline's parameter templates together with `BOT_RUN_ID`, which it need not list."""
    return {RUN_ID_PARAMETER: "{run_id}", **parameters}


def name_variables(repo: str, base: str, pipeline: str) -> dict[str, str]:
    """Returns the value of each of `NAME_VARIABLES`."""
    owner, _, name = repo.partition("/")
    values = {"repo": repo, "owner": owner, "name": name, "pipeline": pipeline}
    return values | {"base": base, "base_slug": base.replace("/", "-")}


def variables_in(template: str) -> list[str]:
    return _VARIABLE.findall(template)


def variables_used_by(parameters: Mapping[str, str]) -> set[str]:
    return {name for template in parameters.values() for name in variables_in(template)}


def fill(template: str, values: Mapping[str, str]) -> str:
    """Returns the template with its variables replaced. It makes one pass, so braces in a value are kept."""
    return _VARIABLE.sub(lambda match: values[match[1]], template)
