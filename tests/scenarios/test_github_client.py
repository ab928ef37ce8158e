"""How the client reads GitHub's answers: GraphQL's errors, refusals that are final, and new tokens."""

import pytest

from bellpull.github import RateLimited, Repository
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


def test_a_reaction_is_added_once_and_each_try_is_a_write(world, pr, client):
    comment, review, repository = pr.say("A remark"), pr.review("dana", "Fine"), Repository(client, REPO)
    for _ in range(2):
        assert repository.react(comment.id) == comment.reactions[0].id
        repository.react_to_review(review.node_id)
    for subject in (comment, review):
        assert [(one.author, one.content) for one in subject.reactions] == [("bellpull-bot", "eyes")]
    assert len(world.github.writes) == 4


@pytest.mark.parametrize("status", [403, 404])
def test_a_reaction_without_the_permission_or_its_subject_is_rejected(world, pr, status):
    world.become_app()
    comment, review = pr.say("A remark"), pr.review("dana", "Fine")
    if status == 403:
        world.github.accounts.installation("acme").permissions["pull_requests"] = "read"
    else:
        pr.delete_comment(comment)
        pr.reviews.remove(review)
    repository = Repository(world.new_services().github, REPO)
    repository.identity()
    world.clock.now += 60  # The refusal of a new token would be put down to its age.
    for react in (lambda: repository.react(comment.id), lambda: repository.react_to_review(review.node_id)):
        with pytest.raises(Rejected) as rejection:
            react()
        assert rejection.value.status == status
