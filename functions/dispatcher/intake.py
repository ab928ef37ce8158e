"""Records an event as a request: once, under its trigger's id, and before any call to GitHub."""

from bellpull.aws.store import Conflict, Store
from bellpull.commands.errors import CommandError
from bellpull.commands.grammar import Command
from bellpull.commands.parse import parse
from bellpull.commands.printing import format_command
from bellpull.config import Repo
from bellpull.messages import Commented, PullChanged, RerunRequested, Trigger
from bellpull.records.commit import Commit
from bellpull.records.request import Request
from bellpull.replies import answers
from bellpull.rules.comments import command_in
from bellpull.services import Services


def record_request(services: Services, event: Trigger) -> Request | None:
    """Returns the event's request, which may have been stored before, or None if it asks for nothing."""
    repo = services.settings(event.repo)
    if not repo:
        return None
    request = _request_for(services, event, repo)
    if not request:
        return None
    try:
        return services.store.save(request)
    except Conflict:
        return services.store.load(request)


def _request_for(services: Services, event: Trigger, repo: Repo) -> Request | None:
    if isinstance(event, PullChanged) and event.label and event.label.lower() not in repo.starting_labels:
        return None
    now = services.clock()
    sender = f" from {event.actor}" if event.actor else ""
    request = Request(
        trigger=event,
        subject=event.subject,
        rank=(event.at, event.comment_id if isinstance(event, Commented) else 0),
        received_at=now,
        label=repo.label,
        prefix=repo.prefix,
        compact=repo.style == "compact",
        pull=None if isinstance(event, RerunRequested) else event.pull,
    ).with_event(now, f"received: {event.kind}{sender}")
    if isinstance(event, Commented):
        without_text = request.replace(trigger=event.replace(body=""))
        return _with_command(without_text, command_in(event, repo))
    if isinstance(event, RerunRequested):
        return _rerun_request(services.store, request, event, repo)
    return request


def _with_command(request: Request, parsed: Command | CommandError | None) -> Request | None:
    """Returns the request with its command, or with the reply to a mistake, or None if there is neither."""
    if isinstance(parsed, CommandError):
        return request.replace(answer=answers.invalid_command(parsed))
    return request.replace(command=parsed) if parsed else None


def _rerun_request(store: Store, request: Request, event: RerunRequested, repo: Repo) -> Request | None:
    """Treats a button as the comment that it stands for, with `--commit` set to the commit that it is on."""
    subject = _rerun_subject(store, event)
    if not event.actor or not subject or not subject.startswith("pull/"):
        return None
    request = request.replace(subject=subject, pull=int(subject.removeprefix("pull/")))

    command = Command(verb="run")
    if event.check:
        _, request_id, pipeline = event.check.split(" ")
        original = store.get(Request, request.sibling_key(request_id))
        if not original or not original.command:
            return request.replace(answer=answers.unknown_check(repo.prefix))
        command = original.command.for_pipelines([pipeline] if repo.grammar.pipelines else [])
    command = command.with_options(commit=event.sha, reuse_test=None, disable_reuse_test=None)
    try:
        # The command is parsed again, because the repository's flags may have changed since it was given.
        parsed = parse(format_command(command, repo.prefix), repo.grammar)
    except CommandError as error:
        return _with_command(request, error)
    if parsed:
        parsed = parsed.with_options(disable_reuse_test=event.everything or None)
    return _with_command(request, parsed)


def _rerun_subject(store: Store, event: RerunRequested) -> str | None:
    """A check run names its subject. A whole suite does not, and stands for whichever last ran the commit."""
    if event.check:
        return event.subject
    return store.load(Commit(repo=event.repo, sha=event.sha)).last_subject
