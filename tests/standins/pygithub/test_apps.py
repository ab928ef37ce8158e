"""PyGithub drives the stand-in as a GitHub App: installation tokens and check runs."""

import pytest

from tests.standins.pygithub.client import connect, refusal_status


def test_an_installation_token_is_confined_and_expires(github, repo, integration, clock):
    github.add_repo("other/thing")
    github.install("other")
    installation = github.install("acme")
    assert integration.get_app().slug == "bellpull"
    assert len(list(integration.get_installations())) == 2
    assert integration.get_repo_installation("acme", "engine").id == installation

    client = connect(github.url, integration.get_access_token(installation).token)
    assert client.get_repo("acme/engine").id == repo.id
    assert refusal_status(client.get_repo, "other/thing") == 404
    narrow = connect(github.url, integration.get_access_token(installation, {"issues": "read"}).token)
    assert refusal_status(narrow.get_repo("acme/engine").get_commit, "main") == 403
    clock.now += 3600
    assert refusal_status(client.get_repo, "acme/engine") == 401


def test_tokens_can_be_expired_at_once(github, remote, as_app):
    github.expire_tokens()
    assert refusal_status(as_app.get_branch, "main") == 401
    assert remote.get_branch("main")


def test_check_runs(github, repo, remote, as_app):
    sha = repo.open_pull("alice").head
    assert refusal_status(remote.create_check_run, "CI", sha) == 403
    as_app.create_check_run("CI", sha)
    run = as_app.create_check_run("CI", sha, external_id="7", status="in_progress")
    note = {"path": "a", "start_line": 1, "end_line": 1, "annotation_level": "failure", "message": "m"}
    for _ in range(2):
        run.edit(conclusion="failure", output={"title": "t", "summary": "s", "annotations": [note]})
    run.edit(status="in_progress")

    assert (run.status, run.output.annotations_count) == ("completed", 2)
    assert [fetched.external_id for fetched in as_app.get_commit(sha).get_check_runs()] == ["7"]
    assert as_app.get_commit(sha).get_check_runs(filter="all").totalCount == 2


@pytest.mark.parametrize(
    "fields",
    [
        {"status": "completed"},
        {"conclusion": "stale"},
        {"output": {"title": "t", "summary": "é" * 40_000}},
        {"output": {"summary": "s"}},
        {"actions": [{"label": "x" * 21, "identifier": "i", "description": "d"}]},
        {"actions": [{"label": "l", "identifier": "i", "description": "d"}] * 4},
    ],
)
def test_invalid_check_runs(repo, as_app, fields):
    assert refusal_status(as_app.create_check_run, "CI", repo.open_pull("alice").head, **fields) == 422
    assert not repo.check_runs


@pytest.mark.parametrize(("fork_owner", "numbers"), [(None, [1]), ("alice", [])])
def test_buttons_name_no_pull_request_of_a_fork(github, repo, as_app, fork_owner, numbers):
    sha = repo.open_pull("alice", fork_owner=fork_owner).head
    as_app.create_check_run("CI", sha)
    repo.press(repo.check_runs[0], "bob", "retry")
    repo.rerequest(repo.check_runs[0], "bob")
    repo.rerequest_suite(sha, "bob")

    assert github.deliveries[-3].payload["requested_action"] == {"identifier": "retry"}
    for delivery in github.deliveries[-3:]:
        assert [pull["number"] for pull in delivery.payload[delivery.event]["pull_requests"]] == numbers
