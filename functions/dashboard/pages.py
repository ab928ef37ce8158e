"""What each page holds. A template and the page's JSON twin are both made from that."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

from bellpull.aws.store import Store
from bellpull.config import Repo
from bellpull.messages import RepoRef
from bellpull.records.base import Record
from bellpull.records.pause import Pause
from bellpull.services import Services
from bellpull.views.active import ActiveRun, PoolUse, list_active, list_pools
from bellpull.views.audit import AuditEntry, audit_page
from bellpull.views.base import RunRow, View
from bellpull.views.disclosure import FOR_OPERATORS, Disclosure
from bellpull.views.insights import Insights, insights
from bellpull.views.recent import recent_runs
from bellpull.views.run_page import RunPage, find_run_page

from .errors import NotFound
from .queries import InsightsQuery, Paged, RunsQuery, parse_query

_CACHE_SECONDS = 5


class RepoActivity(View):
    name: str
    running: int
    waiting: int


class Home(View):
    repos: list[RepoActivity]


class Overview(View):
    repo: str
    #: The operator's message, while new runs are paused.
    paused: str | None
    #: The message for each pipeline that is paused while the repository as a whole is not.
    paused_pipelines: dict[str, str]
    pools: list[PoolUse]
    active: list[ActiveRun]
    recent: list[RunRow]
    #: The value of `before` for the next page, or None on the last.
    before: int | None


class Audit(View):
    repo: str
    entries: list[AuditEntry]
    before: int | None


@lru_cache(1)
def _unfinished(store: Store, _period: int) -> list[Record]:
    return list(store.unfinished())


def _active(
    services: Services, repos: list[RepoRef], disclosure: Disclosure = FOR_OPERATORS
) -> list[ActiveRun]:
    """The poller needs the same index, so however many people look, it is read only every few seconds."""
    now = services.clock()
    unfinished = _unfinished(services.store, int(now // _CACHE_SECONDS))
    return list_active(services.store, repos, now, disclosure, unfinished)


def home(services: Services, repos: list[RepoRef]) -> Home:
    names = [repo.name for repo in repos]
    active = _active(services, repos)
    counts = Counter((run.repo, run.state == "waiting") for run in active)
    return Home(
        repos=[
            RepoActivity(name=name, running=counts[name, False], waiting=counts[name, True]) for name in names
        ]
    )


@dataclass(frozen=True)
class RepoPages:
    """The pages of a repository that the visitor may see, for one query string."""

    services: Services
    repo: RepoRef
    settings: Repo
    parameters: Mapping[str, str]

    def overview(self) -> Overview:
        store, query = self.services.store, parse_query(RunsQuery, self.parameters)
        recent = recent_runs(store, self.repo, query.filter, query.before)
        pause = store.load(Pause())
        paused = pause.message_for(self.repo.id)
        messages = {name: pause.message_for(self.repo.id, name) for name in self.settings.pipelines}
        return Overview(
            repo=self.repo.name,
            paused=paused,
            paused_pipelines={name: message for name, message in messages.items() if message and not paused},
            pools=list_pools(store, self.services.config, self.settings),
            active=_active(self.services, [self.repo], Disclosure(self.settings)),
            recent=recent.rows,
            before=recent.before,
        )

    def run(self, number: str) -> RunPage:
        is_number = number.isascii() and number.isdigit() and len(number) <= 20
        store, disclosure = self.services.store, Disclosure(self.settings)
        page = find_run_page(store, self.repo, int(number), disclosure) if is_number else None
        if not page:
            raise NotFound
        return page

    def insights(self) -> Insights:
        days = int(parse_query(InsightsQuery, self.parameters).days)
        return insights(
            self.services.store, self.repo, days, self.services.clock(), Disclosure(self.settings)
        )

    def audit(self) -> Audit:
        before = parse_query(Paged, self.parameters).before
        page = audit_page(self.services.store, self.repo, self.settings.pipelines, before)
        return Audit(repo=self.repo.name, entries=page.rows, before=page.before)
