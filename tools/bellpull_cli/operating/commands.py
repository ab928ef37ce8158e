"""The operator's commands. Each imports its work when it runs, so that `bellpull` starts fast."""

import time
from itertools import islice
from typing import Annotated

import typer

from .options import Json, Limit, Repo, Target, open_stack, with_stack_options

Pull = Annotated[int | None, typer.Option("--pr", help="Only this pull request.")]
Pipeline = Annotated[str | None, typer.Option(metavar="NAME", help="Only the pipeline of this name.")]


@with_stack_options
def runs(
    repo: Repo = None,
    pull: Pull = None,
    limit: Limit = 20,
    as_json: Json = False,
    *,
    active: Annotated[bool, typer.Option("--active", help="List all that runs or waits now.")] = False,
    target: Target,
) -> None:
    """List the numbered commands and where each stands, newest first."""
    from bellpull.views.active import list_active
    from bellpull.views.runs import list_runs

    from .output import print_views
    from .runs import print_active, print_runs

    with open_stack(target) as stack:
        if active:
            under_way = list_active(stack.store, stack.repos(repo), time.time())
            print_views([run for run in under_way if pull in (None, run.pull)], print_active, as_json)
        else:
            listed = list(islice(list_runs(stack.store, stack.repos(repo), pull), limit or None))
            print_views(listed, print_runs, as_json)


@with_stack_options
def stats(
    repo: Repo = None,
    days: Annotated[
        int, typer.Option(min=1, max=400, help="How many days, of which today is the last.")
    ] = 30,
    as_json: Json = False,
    *,
    target: Target,
) -> None:
    """Show the pass rate, the waits, what is slow or flaky, and where the build hours went."""
    from bellpull.views.insights import insights

    from .output import print_views
    from .stats import print_stats

    with open_stack(target) as stack:
        found = [insights(stack.store, one, days, time.time()) for one in stack.repos(repo)]
    print_views(found, print_stats, as_json)


@with_stack_options
def show(
    number: Annotated[int, typer.Argument(help="The number in the bot's replies.")],
    repo: Repo = None,
    as_json: Json = False,
    *,
    target: Target,
) -> None:
    """Show one command's builds and its whole timeline."""
    from .output import print_json
    from .timeline import find_only_run, print_run

    with open_stack(target) as stack:
        run = find_only_run(stack.store, stack.repos(repo), number)
    if as_json:
        print_json(run.to_json())
    else:
        print_run(run)


@with_stack_options
def audit(
    repo: Repo = None, pull: Pull = None, limit: Limit = 0, as_json: Json = False, *, target: Target
) -> None:
    """List every skip, reuse-pipeline, allow, revoke, pause and change of settings: who, when and why."""
    from bellpull.views.audit import list_audit_entries

    from .audit import print_audit
    from .output import print_views

    with open_stack(target) as stack:
        versions = stack.settings_table.history() if stack.settings_table else ()
        listed = list_audit_entries(stack.store, stack.repos(repo), pull, versions)
        entries = list(islice(listed, limit or None))
    print_views(entries, print_audit, as_json)


@with_stack_options
def flaky(
    repo: Repo = None,
    days: Annotated[int, typer.Option(min=1, max=36500, help="How far back counts as recent.")] = 30,
    failures_too: Annotated[bool, typer.Option("--all", help="Also those that only failed.")] = False,
    limit: Limit = 20,
    as_json: Json = False,
    *,
    target: Target,
) -> None:
    """List the tests and stages that both failed and passed on one commit, worst first."""
    from bellpull.views.flaky import list_flaky

    from .flaky import print_flaky
    from .output import print_views

    with open_stack(target) as stack:
        since = time.time() - days * 86400
        entries = list_flaky(stack.store, stack.repos(repo), since=since, failures_too=failures_too)
    print_views(entries[: limit or None], lambda worst: print_flaky(worst, days), as_json)


@with_stack_options
def pause(
    message: Annotated[str, typer.Option(help="What people who ask for a run are told.")],
    as_json: Json = False,
    *,
    repo: Repo = None,
    pipeline: Pipeline = None,
    target: Target,
) -> None:
    """Turn away new runs, everywhere or in part. Accepted runs and the other commands carry on."""
    from . import pausing
    from .output import print_json, say

    with open_stack(target) as stack:
        scope = pausing.scope_to_pause(stack, repo, pipeline)
        pausing.pause(stack.store, message, stack.operator, scope)
    if as_json:
        print_json({"paused": True, "message": message.strip(), **pausing.as_json(scope)})
    else:
        say(f"{pausing.in_words(scope)} is paused until `{pausing.resume_command(scope)}`: {message.strip()}")


@with_stack_options
def resume(as_json: Json = False, *, repo: Repo = None, pipeline: Pipeline = None, target: Target) -> None:
    """Lift the pause that was given these same options, and list any that remain."""
    from bellpull.records.pause import Pause

    from . import pausing
    from .output import print_json, say

    with open_stack(target) as stack:
        scope = pausing.scope_to_resume(stack, repo, pipeline)
        was_paused = pausing.resume(stack.store, stack.operator, scope)
        remaining = pausing.pauses(stack.store.load(Pause()))
    if as_json:
        still = [{"message": each.message, **pausing.as_json(each.scope)} for each in remaining]
        result = {"paused": False, "was_paused": was_paused, **pausing.as_json(scope)}
        print_json(result | ({"still_paused": still} if still else {}))
        return
    subject = pausing.in_words(scope)
    if remaining:
        say("That pause is lifted." if was_paused else "There was no pause with just these options.")
    else:
        say(f"{subject} is running again." if was_paused else f"{subject} was not paused.")
    for each in remaining:
        say(f"{pausing.in_words(each.scope)} stays paused until `{pausing.resume_command(each.scope)}`.")


@with_stack_options
def redrive(as_json: Json = False, *, target: Target) -> None:
    """Put the messages of the three dead-letter queues back on their queues."""
    from .output import print_json, print_table, say
    from .redrive import QUEUES, dead_letters, redrive

    with open_stack(target) as stack:
        # SQS's counts lag, so a later count would include the messages that this command has just held.
        held = {queue: dead_letters(stack, queue).held for queue in QUEUES}
        rows = [{"queue": queue, "moved": redrive(stack, queue), "held": held[queue]} for queue in QUEUES]
    if as_json:
        print_json(rows)
        return
    print_table(("Queue", "Moved"), ((row["queue"], row["moved"]) for row in rows))
    if count := sum(held.values()):
        say(f"Another reader was holding {count}. Run this again in a minute.")
