"""Only the right people, and only the commit that they saw."""

import pytest

from bellpull.commands.grammar import VERBS


def test_an_outsider_is_told_why_and_whom_to_ask(world):
    world.configure('contact = "@acme/ci"')
    pr = world.open_pull()
    build = pr.start()
    for command in ("run", "kill", "skip --comment x", "reuse-pipeline", "allow"):
        pr.say(f"/bot {command}", by="visitor")
        pr.expect("`visitor` may not use", "needs write access", "Ask @acme/ci.")
    assert world.jenkins.running == [build]


@pytest.mark.parametrize(
    ("role", "base", "may"),
    [
        ("triage", None, False),
        ("write", None, False),
        ("releaser", "write", False),
        ("maintain", None, True),
        ("admin", None, True),
    ],
)
def test_a_command_can_need_a_role(world, pr, role, base, may):
    world.configure('access.skip = { role = "maintain" }')
    world.repo.grant("kim", role, base=base)
    pr.say("/bot skip --comment docs", by="kim")
    pr.expect_both("skip") if may else pr.expect("needs maintain access")
    assert pr.state == ("success" if may else None)


def test_nested_teams_and_users_count_and_invitations_do_not(world, pr):
    world.configure('access.kill = { teams = ["acme/ci"], users = ["Lee"] }')
    world.github.add_team("acme", "ci", [], pending=["pat"])
    world.github.add_team("acme", "night-shift", ["kim"], parent="ci")
    for login in ("kim", "lee"):
        pr.say("/bot kill", by=login)
        pr.expect_both("kill")
    for login in ("pat", "dana"):
        pr.say("/bot kill", by=login)
        pr.expect("may not use `kill`", "membership of `acme/ci`")


def test_a_flag_can_need_people_or_a_label(world, pr):
    world.configure("""
        flags.high-priority = { access = { users = ["sam"] } }
        flags.post-merge = { access = { label = "CI: post-merge" } }""")
    pr.say("/bot run --high-priority")
    pr.expect("`dana` may not use `--high-priority`")
    pr.say("/bot run --post-merge")
    pr.expect("`--post-merge` needs the label `CI: post-merge`")
    pr.label("ci: post-merge")
    pr.run("--post-merge --high-priority", by="sam")
    assert world.options["high_priority"] is True


def test_a_named_bot_is_heard(world, pr):
    world.configure('bots = ["Renovate[bot]"]')
    pr.run(by="renovate[bot]")
    assert pr.state == "success"


@pytest.mark.parametrize("status", [502, 403, 401])
@pytest.mark.parametrize(("login", "reply"), [("dana", "triggered by Bot"), ("visitor", "may not")])
def test_a_github_error_is_neither_a_yes_nor_a_no(world, pr, status, login, reply):
    world.github.faults.refuse("/permission", status)
    pr.say("/bot run", by=login)
    world.wait(60)
    pr.expect_silence()
    assert world.jenkins.builds == []
    world.github.faults.clear()
    world.wait(60)
    pr.expect(reply)


def test_a_command_that_github_never_lets_be_checked_is_answered_in_the_end(world, pr):
    world.github.faults.refuse("/permission")
    pr.say("/bot run")
    world.jump(25 * 3600)
    pr.expect("nothing was done")
    assert world.unfinished() == []


def test_replies_to_outsiders_are_capped_per_person_pull_request_and_repository(world):
    def replies(pr, logins):
        for login in logins:
            pr.say("/bot help", by=login)
        return len([pr.expect("### Commands") for _ in pr.unread])

    pulls = [world.open_pull() for _ in range(4)]
    assert replies(pulls[0], ["eve"] * 7) == 5
    assert replies(pulls[0], [f"a{n}" for n in range(7)]) == 5
    assert [replies(pr, [f"{pr.number}-{n}" for n in range(10)]) for pr in pulls[1:]] == [10, 10, 0]
    assert replies(pulls[0], ["dana"]) == 1
    world.jump(3601)
    assert replies(pulls[0], ["eve"]) == 1


@pytest.fixture
def fork(world):
    return world.open_pull("eve", fork_owner="eve")


def test_a_fork_runs_when_its_head_was_on_record_before_the_comment(fork):
    fork.push()
    fork.run()
    fork.reword()
    fork.run()
    assert fork.state == "success"


@pytest.mark.parametrize("command", ["run", "skip --comment fine", "reuse-pipeline"])
@pytest.mark.parametrize("order", [list, reversed])
@pytest.mark.parametrize("date", [None, 1_000_000_000])
def test_a_push_just_after_the_comment_is_not_run_skipped_or_reused(world, fork, command, order, date):
    fork.run()
    world.webhooks = "hold"
    fork.say(f"/bot {command}")
    fork.push(date=date)
    world.release_webhooks(order)
    fork.expect(f"--commit {fork.head}")
    assert (len(world.jenkins.builds), fork.state) == (1, None)


def test_a_push_in_the_comment_s_own_second_proves_nothing(world, fork):
    fork.pull.push()
    fork.say("/bot run")
    fork.expect("cannot prove")


def test_the_offered_command_works_and_another_commit_is_refused(world, fork):
    earlier = fork.head
    world.webhooks = "lose"
    fork.push()
    world.webhooks = "deliver"
    fork.say("/bot run --post-merge")
    fork.expect("cannot prove", f"/bot run --post-merge --commit {fork.head}")
    fork.say(f"/bot run --commit {earlier}")
    fork.expect("is not the head")
    fork.run(f"--post-merge --commit {fork.head}")
    assert "commit" not in world.options


def test_a_head_pushed_back_to_an_earlier_commit_while_webhooks_are_late(world, fork):
    hostile = fork.head
    world.webhooks = "hold"
    fork.push()
    fork.say("/bot run")
    fork.force_push(hostile)
    comment_first = lambda held: sorted(held, key=lambda one: one.event)  # noqa: E731
    world.release_webhooks(comment_first)
    fork.expect("cannot prove")
    assert world.jenkins.builds == []


@pytest.mark.parametrize(
    ("author", "owner", "trusted"), [("dana", "sam", True), ("dana", "eve", False), ("eve", "dana", False)]
)
def test_a_fork_needs_no_proof_only_if_author_and_owner_may_run(world, author, owner, trusted):
    pr = world.open_pull(author, fork_owner=owner)
    pr.pull.push()
    pr.say("/bot run")
    pr.expect("triggered" if trusted else "cannot prove")


def test_a_repository_can_always_demand_the_commit(world, pr):
    world.configure("require_commit = true")
    pr.say("/bot run")
    pr.expect("requires `--commit`", pr.head)


@pytest.mark.parametrize("order", [list, reversed])
@pytest.mark.parametrize(
    ("change", "what"), [(lambda pr: pr.push(), "head"), (lambda pr: pr.retarget("dev"), "base branch")]
)
def test_on_any_pull_request_a_skip_does_not_cover_a_later_change(world, pr, change, what, order):
    world.webhooks = "hold"
    pr.say("/bot skip --comment docs")
    change(pr)
    world.release_webhooks(order)
    pr.expect(f"The {what} changed after your comment")
    assert pr.state is None


@pytest.mark.parametrize("verb", VERBS, ids=lambda verb: verb.name)
def test_only_public_commands_are_open_to_outsiders(pr, verb):
    pr.say(f"/bot {verb.name}" + " --comment why" * (verb.name == "skip"), by="visitor")
    assert ("may not use" in pr.expect("")) != verb.public
