"""PyGithub drives the stand-in with a personal token: conversations, statuses, diffs and settings."""

from datetime import UTC, datetime

import pytest
from github import RateLimitExceededException

from tests.standins.pygithub.client import connect, refusal_status


@pytest.mark.parametrize("prefix", ["", "/api/v3"])
def test_a_conversation(github, repo, prefix):
    pull = repo.open_pull("alice", fork_owner="alice", draft=True)
    pull.label("ci")
    client = connect(github.url + prefix, github.token)

    fetched = client.get_repo("ACME/engine").get_pull(pull.number)
    fetched.create_issue_comment("Hello")

    assert client.get_user().login == "bellpull-bot"
    assert (fetched.head.sha, fetched.head.repo.full_name, fetched.base.ref) == (
        pull.head,
        "alice/engine",
        "main",
    )
    assert fetched.draft
    assert [label.name for label in fetched.labels] == ["ci"]
    assert [(comment.author, comment.body) for comment in pull.comments] == [("bellpull-bot", "Hello")]
    assert pull.comments[0].id > 2**31
    assert [write[1:] for write in github.writes] == [("POST", "/repos/acme/engine/issues/1/comments")]


def test_comments_are_paged_and_since_means_last_update(repo, remote, clock):
    pull = repo.open_pull("alice")
    comments = [pull.comment("alice", str(n)) for n in range(65)]
    clock.now += 10
    pull.edit_comment(comments[3], "edited")
    clock.now += 1
    repo.open_issue("bob").comment("renovate[bot]", "elsewhere")
    since = datetime.fromtimestamp(clock.now - 1, UTC)

    assert [fetched.id for fetched in remote.get_issue(1).get_comments()] == [
        comment.id for comment in comments
    ]
    recent = remote.get_issues_comments(sort="updated", direction="desc", since=since)
    assert [(fetched.body, fetched.user.type) for fetched in recent] == [
        ("elsewhere", "Bot"),
        ("edited", "User"),
    ]


def test_comments_can_be_refused(github, repo, remote):
    pull = repo.open_pull("alice")
    issue = remote.get_issue(pull.number)
    issue.create_comment("x" * 65_536)
    assert refusal_status(issue.create_comment, "x" * 65_537) == 422
    pull.lock()
    assert refusal_status(issue.create_comment, "x") == 403
    assert len(github.writes) == 1


def test_a_comment_is_minimized(repo, remote):
    pull = repo.open_pull("alice")
    assert remote.get_issue(pull.number).create_comment("old").minimize()
    assert pull.comments[0].minimized


def test_pulls_are_filtered_and_sorted(repo, remote, clock):
    first, _, third = (repo.open_pull("alice") for _ in range(3))
    third.close()
    clock.now += 1
    first.comment("bob", "bump")

    assert [pull.number for pull in remote.get_pulls()] == [2, 1]
    newest = remote.get_pulls(state="all", sort="updated", direction="desc")
    assert [pull.number for pull in newest] == [1, 3, 2]


def test_reads_can_be_stale_and_forks_gone(repo, remote):
    pull = repo.open_pull("alice", fork_owner="alice")
    old, new = pull.head, pull.push()
    pull.comment("bob", "/bot run")
    pull.serve_stale(2)
    assert [remote.get_pull(1).head.sha for _ in range(3)] == [old, old, new]
    pull.delete_fork()
    assert remote.get_pull(1).head.repo is None


def test_the_timeline_shows_force_pushes_and_believes_commit_dates(repo, remote, clock):
    pull = repo.open_pull("alice")
    clock.now += 10
    pull.comment("bob", "/bot run")
    pull.push()
    reworded = pull.reword()
    pull.push(date=clock.now - 5)
    pull.retarget("release/1")
    issue = remote.get_issue(pull.number)

    assert [entry.event for entry in issue.get_timeline()][:2] == ["committed", "committed"]
    events = [(event.event, event.commit_id) for event in issue.get_events()]
    assert events == [("head_ref_force_pushed", reworded), ("base_ref_changed", None)]


def test_permissions(github, repo, remote):
    repo.grant("Maya", "maintain")
    repo.grant("tom", "triage")
    assert [remote.get_collaborator_permission(who) for who in ("maya", "tom", "x")] == [
        "write",
        "read",
        "read",
    ]
    assert remote.get_collaborator_role_name("maya") == "maintain"
    assert refusal_status(remote.get_collaborator_permission, "Copilot") == 404
    assert refusal_status(remote.get_collaborator_permission, "acme") == 404
    outsider = connect(github.url, github.add_token("x")).get_repo("acme/engine")
    assert refusal_status(outsider.get_collaborator_permission, "maya") == 403
    assert refusal_status(outsider.get_commit("main").create_status, "success") == 404


def test_settings(repo, remote):
    repo.protect("release/1", ["ci/jenkins"])
    repo.add_hook("https://bot.example.com/github", ["issue_comment"])
    protection = remote.get_branch("release/1").raw_data["protection"]
    assert protection["required_status_checks"]["contexts"] == ["ci/jenkins"]
    assert refusal_status(list, remote.get_hooks()) == 404
    repo.grant("bellpull-bot", "admin")
    assert [hook.events for hook in remote.get_hooks()] == [["issue_comment"]]


def test_the_newest_status_of_a_context_counts(repo, remote):
    sha = repo.open_pull("alice").head
    commit = remote.get_commit(sha)
    assert commit.get_combined_status().state == "pending"
    commit.create_status("error", context="ci/jenkins")
    commit.create_status("success", "https://ci.example.com/1", "✅" * 140, "CI/Jenkins")

    assert [status.state for status in commit.get_statuses()] == ["success", "error"]
    assert (commit.get_combined_status().state, repo.status(sha).state) == ("success", "success")
    assert repo.status_log == repo.statuses(sha)


@pytest.mark.parametrize(
    "fields",
    [
        {"state": "cancelled"},
        {"description": "x" * 141},
        {"description": "🎉"},
        {"context": "x" * 256},
        {"target_url": "ftp://example.com"},
        {"context": "full"},
    ],
)
def test_invalid_statuses(repo, remote, fields):
    commit = remote.get_commit("main")
    for _ in range(1000):
        repo.set_status(commit.sha, "pending", "full")
    assert refusal_status(commit.create_status, **{"state": "success", **fields}) == 422


def test_compare_computes_the_diff(repo, remote):
    fork_point = repo.advance("main", {"a": "1\n2\n", "old": "moved\n", "gone": "x\n"})
    files = {"a": "1\n3", "old": None, "new": "moved\n", "gone": None, "png": b"\0", "big": "x\n" * 30_000}
    pull = repo.open_pull("alice", files=files)
    repo.advance("main")

    comparison = remote.compare("main", pull.head)

    assert (comparison.status, comparison.merge_base_commit.sha) == ("diverged", fork_point)
    assert [(f.filename, f.status, f.previous_filename, f.patch) for f in comparison.files] == [
        ("a", "modified", None, "@@ -1,2 +1,2 @@\n 1\n-2\n+3\n\\ No newline at end of file"),
        ("big", "added", None, None),
        ("gone", "removed", None, "@@ -1 +0,0 @@\n-x"),
        ("new", "renamed", "old", None),
        ("png", "added", None, None),
    ]
    assert comparison.files[2].sha == "587be6b4c3f93f93c489c0111bba5596147a26cb"


def test_compare_stops_at_300_files(repo, remote):
    pull = repo.open_pull("alice", files={f"f{n}": str(n) for n in range(301)})
    assert len(remote.compare("main", pull.head).files) == 300
    assert len(list(remote.get_pull(pull.number).get_files())) == 301


def test_rewording_keeps_the_tree_and_rebasing_the_patch(repo, remote):
    text = "".join(f"line {n}\n" for n in range(20))
    repo.advance("main", {"a": text})
    pull = repo.open_pull("alice", files={"a": text + "ours\n", "README.md": None})
    first, reworded = pull.head, pull.reword()
    repo.advance("main", {"a": text.replace("line 0", "theirs")})
    rebased = pull.rebase()

    trees = [remote.get_git_commit(sha).tree.sha for sha in (first, reworded, rebased)]
    assert trees[0] == trees[1] != trees[2]
    before, after = (remote.compare("main", sha) for sha in (first, rebased))
    assert [file.patch for file in before.files] == [file.patch for file in after.files]
    assert after.status == "ahead"
    assert [sha for _, sha in pull.head_log] == [first, reworded, rebased]
    repo.advance("main", {"a": text + "conflict\n"})
    with pytest.raises(ValueError, match="conflict in a"):
        pull.rebase()


def test_a_renamed_repository_is_followed(github, repo):
    repo.rename("acme/motor")
    assert connect(github.url, github.token).get_repo("acme/engine").full_name == "acme/motor"


@pytest.mark.parametrize("secondary", [False, True])
def test_a_forced_rate_limit_is_recognised(github, remote, clock, secondary):
    github.rate_limit(30, secondary)
    with pytest.raises(RateLimitExceededException):
        remote.get_branch("main")
    clock.now += 30
    assert remote.get_branch("main")
