"""What a decision may consult: the repository's settings, the table and GitHub."""

from functools import cache, cached_property

from bellpull.config import Repo
from bellpull.deadline import Deadline
from bellpull.engine.served import find_served, served_repos
from bellpull.github import Repository
from bellpull.http import Unavailable
from bellpull.messages import Commented, PullChanged
from bellpull.records.base import is_due
from bellpull.records.observations import Pull
from bellpull.records.outage import Outage
from bellpull.records.pause import Pause
from bellpull.records.request import Request
from bellpull.records.run import Run
from bellpull.records.subject import Subject
from bellpull.services import Services

#: A pull request that looks out of date is read again this many times. After that it is believed.
_MAX_STALE_READS = 4
#: Jenkins is asked about a run only while this much time is left, so that many runs cannot use it all up.
_SECONDS_TO_ASK_JENKINS = 45


class DecisionContext:
    """The surroundings of one request while it is decided.

    GitHub's responses are cached, so that deciding again after a conflict costs no quota.
    """

    def __init__(self, services: Services, repo: Repo, request: Request, deadline: Deadline) -> None:
        self.deadline = deadline
        self.services = services
        self.store = services.store
        self.repo = repo
        #: The request as it is stored, still undecided.
        self.request = request
        self.github = Repository(services.github, request.repo.name)
        self.role = cache(self.github.role)
        self.in_team = cache(self.github.in_team)
        self.compare = cache(self.github.compare)
        self.force_pushes = cache(self.github.force_pushes)
        #: Takes the repository's next number. Deciding again after a conflict gets the same one.
        self.take_number = cache(lambda: self.store.next_number(request.repo.id, repo.first_number))
        self._cached_pull = cache(self._read_pull)

    @property
    def actor(self) -> str:
        """The login of whoever caused the request, or an empty string if that is not known."""
        return self.request.trigger.actor or ""

    def load_subject(self) -> Subject:
        return self.store.load(Subject(repo_id=self.request.repo.id, name=self.request.subject))

    def page_url(self, number: int) -> str | None:
        """Returns the address of the run's page, unless there is no dashboard or it hides this repository."""
        dashboard, repo = self.services.config.dashboard, self.request.repo
        if not dashboard:
            return None
        # The dashboard may not have learnt of a rename yet, so the link has the name that it knows.
        store, registry = self.services.store, self.services.registry
        served = find_served(store, registry, repo.name) or next(
            (one for one in served_repos(store, registry) if one.repo.id == repo.id), None
        )
        if dashboard.access == "public" and not (served and self.services.clock() < served.public_until):
            return None
        return f"{dashboard.url}/ui/{served.repo.name if served else repo.name}/runs/{number}"

    def pause_message(self, pipeline: str | None = None) -> str | None:
        """Returns the operator's message if the whole repository is paused, or if this pipeline of it is."""
        return self._pause.message_for(self.request.repo.id, pipeline)

    @cached_property
    def _pause(self) -> Pause:
        return self.store.load(Pause())

    def may_ask_jenkins(self, run: Run) -> bool:
        """Returns whether there is time to ask, and the run's job is not known to be failing."""
        if not self.deadline.leaves(_SECONDS_TO_ASK_JENKINS):
            return False
        return is_due(self.store.load(Outage(job=run.configured_job)).retry, self.services.clock())

    def pull(self, stored: Subject) -> Pull:
        """Returns the pull request as GitHub shows it.

        Raises `Unavailable`, so that the request waits, if GitHub's copy lags behind what is already known.
        """
        assert self.request.pull
        pull = self._cached_pull(self.request.pull)
        attempts = self.request.retry.count if self.request.retry else 0
        if self._is_out_of_date(pull, stored) and attempts < _MAX_STALE_READS:
            raise Unavailable("GitHub's copy of the pull request is out of date")
        return pull

    def _is_out_of_date(self, pull: Pull, stored: Subject) -> bool:
        if pull.updated_at < stored.updated_at and not stored.agrees_with(pull):
            return True
        event = self.request.trigger
        return isinstance(event, PullChanged) and pull.updated_at <= event.at and not _reflects(pull, event)

    def _read_pull(self, number: int) -> Pull:
        pull, trigger = self.github.pull(number), self.request.trigger
        if isinstance(trigger, Commented) and pull.updated_at < trigger.at:
            # A comment updates its pull request, so an older copy may lack a push that came before it.
            return self.github.pull(number)
        return pull


def _reflects(pull: Pull, event: PullChanged) -> bool:
    """Returns whether the pull request is in the state that the event announced."""
    if pull.head != event.head or pull.base != event.base:
        return False
    shows_action = {
        "closed": not pull.open,
        "reopened": pull.open,
        "ready_for_review": not pull.draft,
        "labeled": event.label in pull.labels,
        "unlabeled": event.label not in pull.labels,
    }
    return shows_action.get(event.action, True)
