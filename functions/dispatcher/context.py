"""One request under decision, with what has been learnt about it from GitHub."""

from functools import cache

from bellpull.config import Repo
from bellpull.deadline import Deadline
from bellpull.github import Repository
from bellpull.http import Unavailable
from bellpull.messages import Commented, PullChanged
from bellpull.records.observations import Pull
from bellpull.records.request import Request
from bellpull.records.subject import Subject
from bellpull.services import Services

#: A read that looks out of date is tried again this often. After that it is believed.
_STALE_READS = 4


class CommandRefused(Exception):
    """The command changes and kills nothing. Its text is the reply."""


class Misconfigured(CommandRefused):
    """The configuration cannot serve this base branch. People are told even if nobody gave a command."""


class DecisionContext:
    """GitHub's answers are kept, so that deciding again after a conflict costs no quota."""

    def __init__(self, services: Services, repo: Repo, request: Request, deadline: Deadline) -> None:
        self.deadline = deadline
        self.services = services
        self.store = services.store
        self.repo = repo
        self.request = request
        self.github = Repository(services.github, request.repo.name)
        self.role = cache(self.github.role)
        self.in_team = cache(self.github.in_team)
        self.compare = cache(self.github.compare)
        self.force_pushes = cache(self.github.force_pushes)
        self.number = cache(lambda: self.store.next_number(request.repo.id, repo.first_number))
        self._pull = cache(self._read_pull)

    @property
    def actor(self) -> str:
        return self.request.trigger.actor or ""

    def subject(self) -> Subject:
        return self.store.load(Subject(repo_id=self.request.repo.id, name=self.request.subject))

    def pull(self, known: Subject) -> Pull:
        assert self.request.pull
        pull, event = self._pull(self.request.pull), self.request.trigger
        behind = pull.updated_at < known.updated_at and not known.agrees_with(pull)
        if isinstance(event, PullChanged) and pull.updated_at <= event.at:
            behind = behind or not _shows(pull, event)
        if behind and (self.request.retry.count if self.request.retry else 0) < _STALE_READS:
            raise Unavailable("GitHub's copy of the pull request is out of date")
        return pull

    def _read_pull(self, number: int) -> Pull:
        # A comment updates its pull request, so an older copy may lack a push that came before it.
        pull = self.github.pull(number)
        before_comment = (
            isinstance(self.request.trigger, Commented) and pull.updated_at < self.request.trigger.at
        )
        return self.github.pull(number) if before_comment else pull


def _shows(pull: Pull, event: PullChanged) -> bool:
    state = {"closed": not pull.open, "reopened": pull.open, "ready_for_review": not pull.draft}
    return (pull.head, pull.base) == (event.head, event.base) and state.get(event.action, True)
