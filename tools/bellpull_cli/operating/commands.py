"""The operator's commands. Each imports its work when it runs, so that `bellpull` starts fast."""

import time
from itertools import islice
from typing import Annotated

import typer

from .options import Json, Limit, Profile, Region, Repo, Serve, StackName, Target, opened

Pull = Annotated[int | None, typer.Option("--pr", help="Only this pull request.")]


def runs(
    repo: Repo = None,
    pull: Pull = None,
    limit: Limit = 20,
    as_json: Json = False,
    stack_name: StackName = None,
    profile: Profile = None,
    region: Region = None,
    serve: Serve = None,
) -> None:
    """List the numbered commands and where each stands, newest first."""
    from .output import print_json
    from .runs import recent, show

    with opened(Target(stack_name, profile, region, serve)) as stack:
        rows = list(islice(recent(stack.store, stack.repos(repo), pull), limit or None))
    (print_json if as_json else show)(rows)


def show(
    number: Annotated[int, typer.Argument(help="The number in the bot's replies.")],
    repo: Repo = None,
    as_json: Json = False,
    stack_name: StackName = None,
    profile: Profile = None,
    region: Region = None,
    serve: Serve = None,
) -> None:
    """Show one command's builds and its whole timeline."""
    from . import timeline
    from .output import print_json

    with opened(Target(stack_name, profile, region, serve)) as stack:
        story = timeline.story(timeline.find(stack.store, stack.repos(repo), number))
    (print_json if as_json else timeline.show)(story)


def audit(
    repo: Repo = None,
    pull: Pull = None,
    limit: Limit = 0,
    as_json: Json = False,
    stack_name: StackName = None,
    profile: Profile = None,
    region: Region = None,
    serve: Serve = None,
) -> None:
    """List every skip, reuse-pipeline, allow and revoke: who, why and on which commit."""
    from .audit import entries, show
    from .output import print_json

    with opened(Target(stack_name, profile, region, serve)) as stack:
        rows = list(islice(entries(stack.store, stack.repos(repo), pull), limit or None))
    (print_json if as_json else show)(rows)


def flaky(
    repo: Repo = None,
    days: Annotated[int, typer.Option(min=1, max=36500, help="How far back counts as recent.")] = 30,
    failures_too: Annotated[bool, typer.Option("--all", help="Also those that only failed.")] = False,
    limit: Limit = 20,
    as_json: Json = False,
    stack_name: StackName = None,
    profile: Profile = None,
    region: Region = None,
    serve: Serve = None,
) -> None:
    """List the tests and stages that both failed and passed on one commit, worst first."""
    from .flaky import show, worst
    from .output import print_json

    with opened(Target(stack_name, profile, region, serve)) as stack:
        rows = worst(stack.store, stack.repos(repo), time.time() - days * 86400, failures_too)
    if as_json:
        print_json(rows[: limit or None])
    else:
        show(rows[: limit or None], days)


def pause(
    message: Annotated[str, typer.Option(help="What people who ask for a run are told.")],
    as_json: Json = False,
    stack_name: StackName = None,
    profile: Profile = None,
    region: Region = None,
    serve: Serve = None,
) -> None:
    """Turn away new runs in every repository. Accepted runs and the other commands carry on."""
    from . import pausing
    from .output import print_json, say

    with opened(Target(stack_name, profile, region, serve)) as stack:
        pausing.pause(stack.store, message)
    if as_json:
        print_json({"paused": True, "message": message.strip()})
    else:
        say(f"CI is paused until `bellpull resume`: {message.strip()}")


def resume(
    as_json: Json = False,
    stack_name: StackName = None,
    profile: Profile = None,
    region: Region = None,
    serve: Serve = None,
) -> None:
    """Accept runs again."""
    from . import pausing
    from .output import print_json, say

    with opened(Target(stack_name, profile, region, serve)) as stack:
        was_paused = pausing.resume(stack.store)
    if as_json:
        print_json({"paused": False, "was_paused": was_paused})
    else:
        say("CI is running again." if was_paused else "CI was not paused.")


def redrive(
    as_json: Json = False,
    stack_name: StackName = None,
    profile: Profile = None,
    region: Region = None,
    serve: Serve = None,
) -> None:
    """Put the messages of the three dead-letter queues back on their queues."""
    from .output import print_json, print_table, say
    from .redrive import QUEUES, dead_letters, redrive

    with opened(Target(stack_name, profile, region, serve)) as stack:
        # Counted first: the counts lag, and would otherwise include what this command just held.
        held = {queue: dead_letters(stack, queue)[1] for queue in QUEUES}
        rows = [{"queue": queue, "moved": redrive(stack, queue), "held": held[queue]} for queue in QUEUES]
    if as_json:
        print_json(rows)
        return
    print_table(("Queue", "Moved"), ((row["queue"], row["moved"]) for row in rows))
    if count := sum(held.values()):
        say(f"Another reader was holding {count}. Run this again in a minute.")
