"""Records an event as a request: once, under its trigger's id, and before any call to GitHub."""

from bellpull.aws.store import Conflict
from bellpull.commands.errors import CommandError
from bellpull.commands.grammar import Command
from bellpull.commands.parse import parse
from bellpull.commands.printing import printed
from bellpull.config import Repo
from bellpull.messages import Commented, RerunRequested, Trigger
from bellpull.records.commit import Commit
from bellpull.records.request import Request
from bellpull.replies import answers
from bellpull.rules.comments import command_in
from bellpull.services import Services


def receive(services: Services, event: Trigger) -> Request | None:
    """None if the event asks for nothing."""
    repo = services.settings(event.repo)
    request = _request_for(services, event, repo) if repo else None
    if not request:
        return None
    try:
        return services.store.save(request)
    except Conflict:
        return services.store.load(request)


def _request_for(services: Services, event: Trigger, repo: Repo) -> Request | None:
    now = services.clock()
    request = Request(
        trigger=event,
        subject=event.subject,
        rank=(event.at, event.comment_id if isinstance(event, Commented) else 0),
        received_at=now,
        label=repo.label,
        prefix=repo.prefix,
        pull=None if isinstance(event, RerunRequested) else event.pull,
    ).with_event(now, f"received: {event.kind}" + (f" from {event.actor}" if event.actor else ""))
    if isinstance(event, Commented):
        return _asking(request.replace(trigger=event.replace(body="")), command_in(event, repo))
    return _pressed(services, request, event, repo) if isinstance(event, RerunRequested) else request


def _asking(request: Request, command: Command | CommandError | None) -> Request | None:
    if isinstance(command, CommandError):
        return request.replace(answer=answers.misread(command))
    return request.replace(command=command) if command else None


def _pressed(services: Services, request: Request, event: RerunRequested, repo: Repo) -> Request | None:
    """A button is the comment that it stands for, with `--commit` set to the commit that it is on."""
    subject = (
        event.subject
        if event.check
        else services.store.load(Commit(repo=event.repo, sha=event.sha)).last_subject
    )
    if not event.actor or not subject or not subject.startswith("pull/"):
        return None
    request = request.replace(subject=subject, pull=int(subject.partition("/")[2]))
    command = Command(verb="run")
    if event.check:
        _, request_id, pipeline = event.check.split(" ")
        original = services.store.get(Request, request.sibling_key(request_id))
        if not original or not original.command:
            return request.replace(answer=answers.unknown_check(repo.prefix))
        command = original.command.replace(pipelines=(pipeline,) if repo.grammar.pipelines else ())
    command = command.with_options(commit=event.sha, reuse_test=None, disable_reuse_test=None)
    try:
        # Read again, since the repository's flags may have changed since.
        current = parse(printed(command, repo.prefix), repo.grammar)
    except CommandError as error:
        return _asking(request, error)
    return _asking(request, current and current.with_options(disable_reuse_test=event.everything or None))
