"""How the client reads GitHub's answers: GraphQL's errors, refusals that are final, and new tokens."""

import pytest

from bellpull.github import RateLimited
from bellpull.http import Rejected

REPO = "acme/engine"
VIEWER = "query { viewer { login } }"
FOLD = "mutation($id: ID!) { minimizeComment(input: {subjectId: $id, classifier: OUTDATED}) { __typename } }"


@pytest.fixture
def client(world):
    return world.new_services().github


def test_a_graphql_error_is_a_failure_unless_it_is_tolerated(client):
    with pytest.raises(Rejected, match="NOT_FOUND Could not resolve"):
        client.graphql(REPO, FOLD, {"id": "IC_1"})
    assert client.graphql(REPO, FOLD, {"id": "IC_1"}, tolerate={"NOT_FOUND"}) == {"minimizeComment": None}


def test_graphql_runs_out_of_a_quota_of_its_own(world, client):
    world.github.limits.requests_per_hour = 1
    assert client.graphql(REPO, VIEWER, {}) == {"viewer": {"login": "bellpull-bot"}}
    for _ in range(2):
        with pytest.raises(RateLimited) as limit:
            client.graphql(REPO, VIEWER, {})
        assert limit.value.until == world.clock() + 3600
    assert world.github.faults.seen.count("POST /graphql") == 2
    assert client.login() == "bellpull-bot"


def test_a_digest_tells_tokens_apart(world):
    world.become_app()
    one, other = world.new_services().github, world.new_services().github
    assert one.token_digest(REPO) == one.token_digest(REPO) != other.token_digest(REPO)
    assert one.token_digest(REPO) not in one.tokens()[0]
