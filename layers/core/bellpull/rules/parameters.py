"""The parameters with which a run's build is triggered."""

import json

from bellpull.commands.flags import INTERNAL_FLAG_KEYS, OptionValue
from bellpull.config.templates import fill, variables_in, with_run_id
from bellpull.records.request import Request
from bellpull.records.run import Reuse, Run


def flattened(value: OptionValue) -> bool | int | str:
    """Returns a flag's value as a pipeline takes it, with a list joined by commas."""
    return ",".join(value) if isinstance(value, tuple) else value


def parameters(request: Request, run: Run, reuse: Reuse | None) -> dict[str, str]:
    """Returns the plan's parameter templates filled in, and the id of the run's current attempt."""
    values = request.variables | {
        "pipeline": run.pipeline,
        "number": str(request.number),
        "run_id": run.id,
        "options": _options_json(request, reuse),
    }
    return {name: fill(template, values) for name, template in with_run_id(run.plan.parameters).items()}


def parameters_carrying_reuse(run: Run) -> set[str]:
    """Returns the names of the parameters that tell the build what it may reuse."""
    return {name for name, template in run.plan.parameters.items() if "options" in variables_in(template)}


def _options_json(request: Request, reuse: Reuse | None) -> str:
    """Returns the value of `{options}`: the command's flags, and what the build may reuse."""
    given = request.command.options if request.command else {}
    options = {key: flattened(value) for key, value in given.items() if key not in INTERNAL_FLAG_KEYS}
    if reuse:
        options["reuse_build"] = str(reuse.build)
        if reuse.stages:
            options["reuse_stage_list"] = flattened(reuse.stages)
    elif "disable_reuse_test" in given:
        options["reuse_test"] = False
    options["target_branch"] = request.base
    options["github_pr_api_url"] = request.variables["pr_api_url"]
    # Jenkins expands `$NAME` from its environment twice over, so `$$` does not protect a dollar sign.
    # JSON's own escape does.
    return json.dumps(options).replace("$", "\\u0024")
