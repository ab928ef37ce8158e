"""The search for lost webhooks in 500 repositories under one wildcard, 20 of which have a build running."""

from collections import Counter
from functools import partial

from bellpull.deadline import FUNCTION_SECONDS
from poller import handler as poller
from poller.search import SECONDS_TO_SEARCH
from tests.support.in_process import InProcess
from tests.support.organisation import add_repo, serve_everything
from tests.support.searching import unannounced
from tests.support.timed import Timed

from .figures import Figure

REPOS, BUSY = 500, 20
#: GitHub's hourly quotas for a token and for an App's installation on this many repositories.
TOKEN_QUOTA, APP_QUOTA = 5000, 12_500
READS_A_MINUTE = 900


class Organisation(Timed):
    """Times each minute's search, and counts its requests to GitHub."""

    def __init__(self, network, renews_tokens):
        self.seconds, self.requests, self.counted = [], Counter(), Counter()
        self._renews_tokens = renews_tokens
        super().__init__(network)

    def invoke(self, handler, event):
        if "Records" in event:
            return super().invoke(handler, event)
        return self._start(partial(self._search, int(self.clock() // 60)))

    def _search(self, minute):
        if self._renews_tokens:
            self.services[poller] = self.new_services()
        began, self._invocation.minute = self.clock(), minute
        super().invoke(poller, {})
        self._sleep_for_calls()
        self.seconds.append(self.clock() - began)

    def _charge(self, call):
        answer, minute = super()._charge(call), getattr(self._invocation, "minute", None)
        if minute and call.kind == "http":
            self.requests[minute] += 1
            self.counted["GraphQL" if "graphql" in call.name else "REST"] += answer[0] != 304
        return answer


def _lose_comments(world, pulls, minutes):
    """Loses a comment on each pull request, and returns the seconds until the slowest was answered."""
    asked_at, before = world.clock(), [len(pull.comments) for pull in pulls]
    for pull in pulls:
        with unannounced(pull.repo):
            pull.comment("dana", "/bot help")
    world.wait(60 * minutes)
    answers = [pull.comments[count + 1] for pull, count in zip(pulls, before, strict=True)]
    return max(answer.created_at for answer in answers) - asked_at


def _measure(who, as_app, quota):
    with InProcess() as network, Organisation(network, renews_tokens=as_app) as world:
        world.github.limits.requests_per_hour = quota
        if as_app:
            world.become_app()
        repos = [add_repo(world, f"acme/r{number}") for number in range(REPOS - 1)]
        pulls = []
        for repo in repos:
            with unannounced(repo):
                pulls.append(repo.open_pull("dana"))
        world.wait(1)
        serve_everything(world)
        for pull in pulls[:BUSY]:
            pull.comment("dana", "/bot run")
        world.wait(26 * 60 + 15)
        assert len(world.jenkins.running) == BUSY

        world.requests.clear()
        world.counted.clear()
        busy = _lose_comments(world, pulls[:BUSY], minutes=5)
        # These 25 are neighbours, so they have every place in the round.
        idle = _lose_comments(world, pulls[100:125], minutes=55)
        assert len(world.requests) == 60
        yield Figure(f"{who}: requests in an hour", world.requests.total())
        for api in ("REST", "GraphQL"):
            yield Figure(f"{who}: counted toward the {api} quota", world.counted[api], at_most=quota / 2)
        yield Figure(
            f"{who}: most requests in a minute", max(world.requests.values()), at_most=READS_A_MINUTE
        )
        yield Figure(f"{who}: longest search", max(world.seconds), "s", FUNCTION_SECONDS - SECONDS_TO_SEARCH)
        yield Figure(f"{who}: latest answer to a lost comment, with a build running", busy, "s", 90)
        yield Figure(f"{who}: latest answer to a lost comment, otherwise", idle / 60, "min", 26)
        yield Figure(f"{who}: faults", len(world.crashes.errors), at_most=0)


def figures():
    yield from _measure("A token", as_app=False, quota=TOKEN_QUOTA)
    # An ETag holds for one token, so a new one each minute is the worst case.
    yield from _measure("An App", as_app=True, quota=APP_QUOTA)
