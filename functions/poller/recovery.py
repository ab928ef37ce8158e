"""Finds the comments and pushes whose webhooks were lost. GitHub never sends one again by itself."""

import re
from functools import cached_property, partial

from bellpull.config import Repo
from bellpull.github import Repository, shapes
from bellpull.hearing import heard
from bellpull.http import ServiceError
from bellpull.messages import Commented, Event, PullChanged, RepoRef
from bellpull.runs.operations import Watch
from bellpull.runs.record import HOUR
from bellpull.runs.request import Request, request_key
from bellpull.runs.subject import Subject
from bellpull.services import Services
from bellpull.telemetry import contained, logger

#: A listing can show an item a little later than its time says.
_OVERLAP = 120


def recover(services: Services) -> None:
    def search(name: str) -> None:
        with contained(f"Searching {name} for lost webhooks"):
            try:
                _Search(services, name, services.config.repos[name]).run()
            except ServiceError as error:
                logger.warning("Search for lost webhooks failed", extra={"repo": name, "error": str(error)})

    services.side_by_side(partial(search, name) for name in services.config.repos)


class _Search:
    """A cursor moves only past what is on record, and an ETag is kept only when all before it is."""

    def __init__(self, services: Services, name: str, settings: Repo) -> None:
        self.services = services
        self.settings = settings
        self.now = services.clock()
        self.github = Repository(services.github, name)
        self.watch = services.store.load(Watch(configured_name=name))

    @cached_property
    def current(self) -> RepoRef:
        """Asked again before anything is enqueued: the name may have changed, or passed to another."""
        repo = self.github.identity()
        self._save(repo=repo)
        return repo

    def run(self) -> None:
        # What was said with this prefix until now was said to another bot.
        if self.watch.prefix != self.settings.prefix:
            self._save(since=int(self.now), prefix=self.settings.prefix)
        repo = self.watch.repo or self.current
        # Pushes first, so that a command finds the head on record.
        self._pulls(repo)
        self._comments(repo)

    def _pulls(self, repo: RepoRef) -> None:
        listing = self.github.pulls_newest_first(self.watch.pulls_etag)
        start = max(self.watch.pulls_cursor - _OVERLAP, self.watch.since)
        newest, missed = self.watch.pulls_cursor, []
        for listed in listing.items:
            pull = listed.as_seen(self.now)
            if pull.updated_at < start:
                break
            newest = max(newest, pull.updated_at)
            known = self.services.store.load(Subject(repo_id=repo.id, name=f"pull/{pull.number}"))
            news = pull.updated_at >= known.updated_at and not known.agrees_with(pull)
            if (news and (pull.open or known.version)) or (self.settings.auto_run and known.awaits_auto_run):
                new = not known.version and pull.created_at >= self.watch.since
                event = PullChanged(
                    repo=repo,
                    at=pull.updated_at,
                    pull=pull.number,
                    action="opened" if new else "noticed",
                    head=pull.head,
                    base=pull.base,
                    delivery=f"{pull.number}-{self.now:.0f}",
                )
                missed.append(self._enqueue(event))
        self._save(pulls_cursor=min(missed, default=newest), pulls_etag=None if missed else listing.etag)

    def _comments(self, repo: RepoRef) -> None:
        oldest = max(self.watch.since, self.now - self.services.config.recovery_hours * HOUR)
        # Rounded, so that the address, and with it the ETag, holds while nothing happens.
        start = max(
            self.watch.comments_cursor - _OVERLAP, self.watch.since - 1, oldest - oldest % (24 * HOUR)
        )
        listing = self.github.comments(start, etag=self.watch.comments_etag)
        newest, missed = self.watch.comments_cursor, []
        for comment in listing.items:
            newest = max(newest, comment.updated_at.timestamp())
            event = _as_event(comment, repo)
            if not event or event.at < oldest or not heard(event, self.settings):
                continue
            if not self.services.store.get(Request, request_key(repo.id, event.subject, event.trigger_id)):
                missed.append(self._enqueue(event))
        self._save(
            comments_cursor=min(missed, default=newest), comments_etag=None if missed else listing.etag
        )

    def _enqueue(self, event: Event) -> float:
        logger.info("Found without a webhook", extra={"correlation_id": event.trigger_id})
        self.services.queues.send("commands", event.but(repo=self.current))
        return event.at

    def _save(self, **changes: object) -> None:
        self.watch = self.services.store.update(self.watch, lambda watch: watch.but(**changes))


def _as_event(comment: shapes.Comment, repo: RepoRef) -> Commented | None:
    """None for an edited comment: its text may not be what was posted, nor even its author's."""
    pull = re.search(r"/pulls?/(\d+)#", comment.html_url)
    if not pull or not comment.user or comment.updated_at != comment.created_at:
        return None
    return Commented(
        repo=repo,
        at=comment.created_at.timestamp(),
        actor=comment.user.login,
        pull=int(pull[1]),
        comment_id=comment.id,
        by_bot=comment.user.type == "Bot",
        body=comment.body,
        url=comment.html_url,
    )
