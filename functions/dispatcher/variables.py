"""The values that a request's parameter templates are filled from. They are fixed when it is accepted."""

from bellpull.commands.flags import Flag
from bellpull.commands.grammar import Command
from bellpull.commands.printing import format_command
from bellpull.config.limits import MAX_REQUEST_BYTES, plan_bytes
from bellpull.config.templates import name_variables, variables_used_by
from bellpull.messages import MergeGroupChanged
from bellpull.records.observations import Pull
from bellpull.records.request import Request
from bellpull.records.run import Run
from bellpull.replies import answers
from bellpull.rules.parameters import flattened

from .context import DecisionContext
from .refusals import RequestTooLarge, UnsafeParameter


def pull_variables(pull: Pull) -> dict[str, str]:
    return {
        "author": pull.author,
        "title": pull.title,
        "head_ref": pull.head_ref,
        "clone_url": pull.clone_url,
        "head_clone_url": pull.head_clone_url,
    }


def merge_group_variables(event: MergeGroupChanged) -> dict[str, str]:
    clone_url = f"{event.repo_url}.git"
    return {
        "author": event.actor or "",
        "title": "Merge queue",
        "head_ref": event.ref,
        "clone_url": clone_url,
        "head_clone_url": clone_url,
    }


def with_variables(
    ctx: DecisionContext, request: Request, runs: list[Run], subject_variables: dict[str, str]
) -> Request:
    """Returns the request with the variables that its runs use. `{number}` is added once it is known.

    Raises `UnsafeParameter` or `RequestTooLarge`.
    """
    available = _available_variables(ctx, request, subject_variables)
    used = {"pr_api_url"}.union(*(variables_used_by(run.plan.parameters) for run in runs))
    variables = {name: _safe_for_jenkins(name, available[name]) for name in sorted(used & available.keys())}
    request = request.replace(variables=variables)
    size = len(request.model_dump_json().encode()) + plan_bytes(run.plan for run in runs)
    if size > MAX_REQUEST_BYTES:
        raise RequestTooLarge(answers.too_much_to_record())
    return request


def _available_variables(
    ctx: DecisionContext, request: Request, subject_variables: dict[str, str]
) -> dict[str, str]:
    assert request.command
    api_url = ctx.services.config.github.api_url
    return {
        **name_variables(request.repo.name, request.base, ""),
        **subject_variables,
        "sha": request.sha,
        "pr": str(request.pull or ""),
        "actor": request.trigger.actor or "",
        "command": format_command(request.command, ctx.repo.prefix),
        "pr_url": request.url,
        "pr_api_url": f"{api_url}/repos/{request.repo.name}/pulls/{request.pull}" if request.pull else "",
        **{f"flag.{flag.key}": _flag_text(request.command, flag) for flag in ctx.repo.flags.values()},
    }


def _flag_text(command: Command, flag: Flag) -> str:
    when_absent = False if flag.value == "switch" else ""
    value = flattened(command.options.get(flag.key, when_absent))
    return str(value).lower() if isinstance(value, bool) else str(value)


def _safe_for_jenkins(name: str, value: str) -> str:
    """Jenkins expands `$NAME` in a parameter from its own environment, which holds secrets.

    Prose gets a character that looks like a `$`. A value that must stay exact is refused.
    """
    if name in ("title", "command"):
        return value.replace("$", "＄")
    must_stay_exact = name == "head_ref" or name.startswith("flag.")
    if must_stay_exact and "$" in value:
        raise UnsafeParameter(answers.dollar_in(value))
    return value
