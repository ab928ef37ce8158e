"""`bellpull pause` and `resume`: one record, which the dispatcher reads for each run."""

import time
from collections.abc import Mapping

from bellpull.aws.store import Store, until_no_conflict
from bellpull.config import Repo
from bellpull.engine.served import ServedRepo, find_served
from bellpull.records.operation import Operation
from bellpull.records.pause import PartialPause, Pause, PauseScope
from bellpull.registry import Registry

from ..errors import CannotRun
from .configuration import deployed_source, in_force
from .output import first_few
from .stack import Stack

#: The message is repeated in a comment for every run that is turned away.
_MAX_MESSAGE_LENGTH = 1000
#: They all fit in one item, even with the longest messages.
_MAX_PARTIAL_PAUSES = 80
EVERYTHING = PauseScope()


def pause(store: Store, message: str, by: str | None = None, scope: PauseScope = EVERYTHING) -> None:
    # An empty message would read as no pause at all.
    if not 0 < len(message.strip()) <= _MAX_MESSAGE_LENGTH:
        raise CannotRun(
            f"--message must tell people why CI is paused, in 1 to {_MAX_MESSAGE_LENGTH} characters."
        )
    _set_message(store, message.strip(), by, scope)


def resume(store: Store, by: str | None = None, scope: PauseScope = EVERYTHING) -> bool:
    """Lifts the pause that has exactly this scope, and returns whether there was one."""
    return _set_message(store, None, by, scope)


def pauses(record: Pause) -> list[PartialPause]:
    """Returns every pause, that of everything first."""
    whole = [PartialPause(scope=EVERYTHING, message=record.message)] if record.message else []
    return [*whole, *record.partial]


def in_words(scope: PauseScope) -> str:
    """Returns the subject of a sentence about a pause."""
    repo = f" in {scope.repo.name}" if scope.repo else ""
    return f"The pipeline {scope.pipeline}{repo}" if scope.pipeline else f"CI{repo}"


def resume_command(scope: PauseScope) -> str:
    repo = f" --repo {scope.repo.name}" if scope.repo else ""
    return f"bellpull resume{repo}" + (f" --pipeline {scope.pipeline}" if scope.pipeline else "")


def as_json(scope: PauseScope) -> dict[str, str]:
    options = {"repo": scope.repo and scope.repo.name, "pipeline": scope.pipeline}
    return {option: name for option, name in options.items() if name}


def scope_to_pause(stack: Stack, repo: str | None, pipeline: str | None) -> PauseScope:
    """Refuses a name that the stack does not know, since a misspelt one would pause nothing."""
    if repo is None and pipeline is None:
        return EVERYTHING
    repos = _repos_in_force(stack, repo, pipeline)
    registry = Registry(repos)
    served = _served(stack, registry, repo) if repo else None
    candidates = [registry.named(served.configured_name)] if served else repos.values()
    known = [name for settings in candidates for name in settings.pipelines]
    if pipeline and pipeline.lower() not in map(str.lower, known):
        names = first_few(list(dict.fromkeys(known)), 20)
        raise CannotRun(f"{repo or 'The configuration'} has no pipeline {pipeline}. It has {names}.")
    return PauseScope(repo=served.repo if served else None, pipeline=pipeline and pipeline.lower())


def scope_to_resume(stack: Stack, repo: str | None, pipeline: str | None) -> PauseScope:
    """A pause can be lifted by the name that it was given, even if the stack no longer knows that name."""
    wanted = (repo and repo.lower(), pipeline and pipeline.lower())
    for scope in (each.scope for each in stack.store.load(Pause()).partial):
        if (scope.repo and scope.repo.name.lower(), scope.pipeline) == wanted:
            return scope
    return scope_to_pause(stack, repo, pipeline)


def _repos_in_force(stack: Stack, repo: str | None, pipeline: str | None) -> Mapping[str, Repo]:
    if "" in (repo, pipeline):
        # An unset shell variable must not widen the command to everything.
        raise CannotRun("--repo and --pipeline need a name. For everything, leave them out.")
    if not stack.settings_table:
        raise CannotRun(f"The stack {stack.name} can only be paused as a whole. Deploy this release first.")
    return in_force(stack, deployed_source(stack)).source.config.repos


def _served(stack: Stack, registry: Registry[Repo], name: str) -> ServedRepo:
    if served := find_served(stack.store, registry, name):
        return served
    if registry.for_name(name):
        raise CannotRun(
            f"The stack has not found {name} on GitHub. It looks within five minutes; if this lasts, run"
            " `bellpull doctor`."
        )
    configured = first_few([*registry.names(), *registry.wildcards()], 20)
    raise CannotRun(f"The stack knows no repository {name}. It serves {configured}.")


def _set_message(store: Store, message: str | None, by: str | None, scope: PauseScope) -> bool:
    """Saves the change together with its entry in the audit. Returns whether anything changed."""

    def attempt() -> bool:
        record = store.load(Pause())
        if message == next((each.message for each in pauses(record) if each.scope.is_same(scope)), None):
            return False
        entry = Operation(
            at=time.time(), command="pause" if message else "resume", by=by, message=message, scope=scope
        )
        store.save(_with_message(record, scope, message), entry)
        return True

    return until_no_conflict(attempt)


def _with_message(record: Pause, scope: PauseScope, message: str | None) -> Pause:
    if scope == EVERYTHING:
        return record.replace(message=message)
    others = tuple(each for each in record.partial if not each.scope.is_same(scope))
    if not message:
        return record.replace(partial=others)
    if len(others) >= _MAX_PARTIAL_PAUSES:
        raise CannotRun(f"There are {len(others)} pauses already, which is the limit. Pause more widely.")
    return record.replace(partial=(*others, PartialPause(scope=scope, message=message)))
