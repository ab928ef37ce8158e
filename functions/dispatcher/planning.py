"""Which pipelines apply, and the frozen runs that they become."""

from typing import Any

from wcmatch import glob

from bellpull.commands.printing import printed
from bellpull.config import Pipeline
from bellpull.config.limits import MAX_CONTEXT_CHARACTERS, MAX_JOB_BYTES, MAX_REQUEST_BYTES, plan_bytes
from bellpull.config.templates import fill, name_variables, variables_used_by
from bellpull.records.observations import Pull
from bellpull.records.plan import Plan
from bellpull.records.request import Request
from bellpull.records.run import Outcome, Run
from bellpull.replies import answers
from bellpull.rules.parameters import flattened
from bellpull.rules.reuse import reuse_scope

from .context import CommandRefused, Misconfigured
from .transaction import Transaction

_GLOB = glob.GLOBSTAR | glob.DOTGLOB | glob.NEGATE | glob.NEGATEALL | glob.BRACE | glob.FORCEUNIX


def _matches(name: str, globs: tuple[str, ...]) -> bool:
    return glob.globmatch(name, [one + "**" if one.endswith("/") else one for one in globs], flags=_GLOB)


def applicable(change: Transaction, named: tuple[str, ...] = ()) -> dict[str, Pipeline]:
    """The pipelines for the request's base branch, with their names filled in."""
    request, plans = change.request, {}
    for name, pipeline in change.case.repo.pipelines.items():
        if (not named or name in named) and (
            not pipeline.branches or _matches(request.base, pipeline.branches)
        ):
            values = name_variables(request.repo.name, request.base, name)
            plans[name] = pipeline.replace(
                job=fill(pipeline.job, values),
                context=fill(pipeline.context, values),
                child_jobs=tuple(fill(job, values) for job in pipeline.child_jobs),
                base_job=fill(pipeline.base_job, values) if pipeline.base_job else None,
            )
    if not plans or len(plans) < len(named):
        raise CommandRefused(answers.no_pipeline(request.base, [name for name in named if name not in plans]))
    _check_filled(plans, request.base)
    return plans


def _check_filled(plans: dict[str, Pipeline], base: str) -> None:
    """The configuration was checked with its templates unfilled, and a branch's name can be long."""
    contexts: set[str] = set()
    for name, plan in plans.items():
        if len(plan.context) > MAX_CONTEXT_CHARACTERS:
            raise Misconfigured(answers.unusable_context(name, base, MAX_CONTEXT_CHARACTERS))
        if len(plan.job.encode()) > MAX_JOB_BYTES:
            raise Misconfigured(answers.unusable_job(name, base, MAX_JOB_BYTES))
        if plan.context.lower() in contexts:
            raise Misconfigured(answers.shared_context(plan.context, base))
        contexts.add(plan.context.lower())


def is_touched(change: Transaction, plan: Pipeline, since: str) -> bool:
    """The comparison names the commit, unlike the pull request's list of files, which follows the head."""
    if not plan.paths:
        return True
    changed = change.case.compare(since, change.request.sha)
    return not changed.complete or any(_matches(path, plan.paths) for path in changed.paths)


def settled_run(change: Transaction, name: str, plan: Pipeline, kind: Any, **outcome: Any) -> Run:
    """A run that needs no build."""
    run = Run(pipeline=name, plan=Plan.of(plan), sha=change.request.sha, since=change.now)
    return run.replace(phase="ended", outcome=Outcome(kind=kind, at=change.now, **outcome))


def plan_runs(
    change: Transaction, plans: dict[str, Pipeline], since: str, by_paths: bool = True
) -> list[Run]:
    request, runs = change.request, []
    assert request.command
    flags = change.case.repo.grammar.flags_of(request.command)
    for name, plan in plans.items():
        if not by_paths or is_touched(change, plan, since):
            run = Run(
                pipeline=name,
                plan=Plan.of(plan),
                sha=request.sha,
                ids=(f"{request.repo.id}-{request.id}-{name}",),
                since=change.now,
                reuse_scope=reuse_scope(flags, plan.parameters),
                picks_stages=any(flag.picks_stages for flag, _ in flags),
            )
            runs.append(run)
        elif plan.required:
            runs.append(settled_run(change, name, plan, "untouched"))
    return runs


def pull_variables(pull: Pull) -> dict[str, str]:
    return {
        "author": pull.author,
        "title": pull.title,
        "head_ref": pull.head_ref,
        "clone_url": pull.clone_url,
        "head_clone_url": pull.head_clone_url,
    }


def with_variables(change: Transaction, runs: list[Run], source: dict[str, str]) -> Request:
    """Freezes the values that the runs' parameter templates use. `{number}` is added when it is known."""
    request, repo = change.request, change.case.repo
    assert request.command
    api_url = change.case.services.config.github.api_url
    values = name_variables(request.repo.name, request.base, "") | source
    values |= {
        "sha": request.sha,
        "pr": str(request.pull or ""),
        "actor": request.trigger.actor or "",
        "command": printed(request.command, repo.prefix),
        "pr_url": request.url,
        "pr_api_url": f"{api_url}/repos/{request.repo.name}/pulls/{request.pull}" if request.pull else "",
    }
    for flag in repo.flags.values():
        given = flattened(request.command.options.get(flag.key, False if flag.value == "switch" else ""))
        values[f"flag.{flag.key}"] = str(given).lower() if isinstance(given, bool) else str(given)

    used = {"pr_api_url"}.union(*(variables_used_by(run.plan.parameters) for run in runs)) & values.keys()
    # Jenkins expands `$NAME` from its own environment, secrets included. Prose can take a look-alike.
    for name in sorted(used):
        if "$" in values[name] and (name == "head_ref" or name.startswith("flag.")):
            raise CommandRefused(answers.dollar_in(values[name]))
        if name in ("title", "command"):
            values[name] = values[name].replace("$", "＄")
    request = request.replace(variables={name: values[name] for name in sorted(used)})
    if len(request.model_dump_json().encode()) + plan_bytes(run.plan for run in runs) > MAX_REQUEST_BYTES:
        raise CommandRefused(answers.too_much_to_record())
    return request
