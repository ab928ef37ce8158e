"""A command in the body of a review: which commit it is for, and that a lost webhook does not lose it."""

import pytest

from bellpull.markers import marker
from bellpull.records.recovery_cursor import RecoveryCursor
from tests.support.searching import quota_spent, unannounced

SKIP = "/bot skip --comment waived"


@pytest.fixture(params=["deliver", "lose"])
def either_way(request, world, pr):
    """The review arrives by its webhook, or the search finds it."""
    world.webhooks = request.param


def graphql_calls(world):
    return world.github.faults.seen.count("POST /graphql")


# Which commit


def test_a_review_of_the_head_runs_it_once(world, pr, either_way):
    pr.review("sam", "Looks right.\n\n/bot run", state="approved")
    world.wait(180)
    pr.expect("[ run ] triggered by Bot")
    assert [build.parameters["BOT_SHA"] for build in world.jenkins.builds] == [pr.head]
    world.finish()
    pr.expect("Passed")
    assert pr.state == "success"


@pytest.mark.parametrize("command", ["/bot run", SKIP, "/bot reuse-pipeline"])
def test_a_review_of_an_older_commit_is_refused(world, pr, either_way, command):
    reviewed = pr.head
    pr.push()
    pr.review("sam", command, commit=reviewed)
    world.wait(60)
    pr.expect(f"Your review is of `{reviewed[:7]}`, but the head is `{pr.head[:7]}`", f"--commit {pr.head}")
    assert (world.jenkins.builds, pr.state) == ([], None)


def test_the_command_that_the_refusal_offers_works(world, pr):
    reviewed = pr.head
    pr.push()
    pr.review("sam", SKIP, commit=reviewed)
    [offered] = [line for line in pr.expect("Your review").splitlines() if line.startswith("/bot")]
    pr.say(offered)
    pr.expect_both("skip")
    assert pr.state == "success"


def test_a_review_of_a_commit_that_is_gone_is_refused(world, pr):
    world.webhooks = "lose"
    pr.pull.review("sam", SKIP).commit = None
    world.wait(60)
    pr.expect("Your review is of a commit that is gone")


def test_a_kill_works_from_a_review_of_any_commit(world, pr):
    reviewed = pr.head
    pr.push()
    build = pr.start()
    pr.review("sam", "/bot kill", commit=reviewed)
    world.tick()
    pr.expect("`ABORTED`")
    pr.expect_both("kill")
    assert build.result == "ABORTED"


def test_a_named_commit_must_be_the_one_reviewed(world, pr):
    older = pr.head
    pr.push()
    pr.review("sam", f"/bot run --commit {older}")
    pr.expect("is not the head")
    pr.review("sam", f"/bot run --commit {pr.head}", commit=older)
    pr.expect("Your review is of")
    assert world.jenkins.builds == []


def test_require_commit_still_asks_for_the_flag(world, pr):
    world.configure("require_commit = true")
    pr.review("sam", SKIP)
    pr.expect("requires `--commit`")
    pr.review("sam", f"{SKIP} --commit {pr.head}")
    pr.expect_both("skip")


def test_a_review_runs_an_outsiders_fork(world):
    pr = world.open_pull("eve", fork_owner="eve")
    pr.review("sam", "/bot run")
    pr.expect("triggered")
    assert world.build.parameters["BOT_SHA"] == pr.head


def test_a_fork_is_not_run_if_it_was_pushed_as_the_review_was_filed(world):
    pr = world.open_pull("eve", fork_owner="eve")
    pr.pull.push()
    pr.review("sam", "/bot run")
    pr.expect("cannot prove")
    assert world.jenkins.builds == []


@pytest.mark.parametrize(("command", "reply"), [("/bot run", "cannot prove"), (SKIP, "The head changed")])
def test_a_review_that_github_moved_to_a_later_commit_does_not_vouch_for_it(world, command, reply):
    pr = world.open_pull("eve", fork_owner="eve")
    world.webhooks = "lose"
    review = pr.review("sam", command)
    world.webhooks = "deliver"
    review.commit = pr.push()
    world.wait(60)
    pr.expect(reply)
    assert (world.jenkins.builds, pr.state) == ([], None)


# As for comments


def test_a_review_and_a_comment_with_the_same_id_are_both_heard(world, pr, either_way):
    comment, review = pr.pull.comment("dana", "/bot help"), pr.pull.review("dana", "/bot kill")
    assert comment.id == review.id
    world.wait(60)
    pr.expect("### Commands")
    pr.expect_both("kill")


def test_an_outsiders_review_starts_nothing(world, pr, either_way):
    pr.review("eve", "/bot run", state="approved")
    world.wait(60)
    pr.expect("may not")
    assert world.jenkins.builds == []


def test_what_is_no_command_in_a_comment_is_none_in_a_review(world, pr, either_way):
    for body in ("", "> /bot run", f"/bot run\n\n{marker('comment-1', 'ack')}"):
        pr.review("dana", body)
    pr.review("renovate[bot]", "/bot help")
    pr.edit_review(pr.review("dana", "Fine."), "/bot run")
    world.wait(120)
    pr.expect_silence()
    assert quota_spent(world, lambda: world.wait(60)) == 0


def test_a_named_bot_is_heard_under_its_full_login(world, pr, either_way):
    world.configure('bots = ["renovate[bot]"]')
    world.wait(60)  # The search takes up a bot's commands from when it notices the setting.
    pr.review("renovate[bot]", SKIP)
    world.wait(60)
    pr.expect_both("skip")


def test_dismissing_or_editing_a_review_neither_repeats_nor_undoes_its_command(world, pr):
    review = pr.review("sam", SKIP, state="approved")
    pr.expect_both("skip")
    pr.edit_review(review, "/bot run")
    pr.dismiss_review(review)
    world.wait(60)
    assert (world.jenkins.builds, pr.state) == ([], "success")


# The search


def test_a_lost_review_that_was_dismissed_is_dropped(world, pr):
    world.webhooks = "lose"
    pr.dismiss_review(pr.review("sam", SKIP, state="approved"))
    world.wait(60)
    assert pr.state is None


@pytest.mark.parametrize(("editor", "state"), [("sam", "success"), ("dana", None)])
def test_only_the_reviewer_may_have_edited_a_review_as_it_was_submitted(world, pr, editor, state):
    world.webhooks = "lose"
    pr.edit_review(pr.pull.review("sam", "Draft"), SKIP, by=editor)
    world.wait(60)
    if state:
        pr.expect_both("skip")
    assert pr.state == state


def test_a_late_review_does_not_outrank_a_newer_comment(world, pr):
    world.webhooks = "lose"
    pr.review("sam", SKIP)
    world.webhooks = "deliver"
    pr.run(result="FAILURE")
    world.wait(60)
    pr.expect_both("skip")
    assert pr.state == "failure"


def test_reviews_from_before_an_upgrade_are_left_alone(world, pr):
    world.webhooks = "lose"
    pr.review("sam", "/bot run")
    pr.say("/bot help")
    cursor = world.store.load(RecoveryCursor(configured_name="acme/engine"))
    world.store.save(cursor.replace(reviews_since=0, reviews_cursor=0, reviews_etags={}))
    world.wait(60)
    pr.expect("### Commands")
    pr.review("sam", "/bot kill")
    world.wait(60)
    pr.expect_both("kill")
    assert world.jenkins.builds == []


def test_a_review_older_than_recovery_hours_is_left_alone(world, pr):
    world.webhooks = "lose"
    pr.pull.review("sam", "/bot run")
    world.clock.now += world.config.recovery_hours * 3600 + 1
    pr.review("sam", "/bot help")
    pr.expect("### Commands")
    assert world.jenkins.builds == []


@pytest.mark.parametrize("status", [404, 502])
def test_while_graphql_fails_only_reviews_wait(world, pr, status):
    pr.start()
    world.webhooks = "lose"
    world.github.faults.refuse("POST /graphql", status)
    pr.review("sam", "/bot help")
    pr.push()
    pr.say("/bot status")
    world.wait(300)
    pr.expect("ABORTED", "a new commit was pushed")
    pr.expect(pr.head[:7])
    pr.expect_silence()
    world.github.faults.clear()
    world.wait(60)
    pr.expect("### Commands")


def test_without_node_ids_graphql_is_not_asked(world, pr, monkeypatch):
    monkeypatch.setattr(type(pr.pull), "node_id", None)
    before = graphql_calls(world)
    pr.push()
    world.wait(120)
    assert quota_spent(world, lambda: world.wait(60)) == 0
    assert graphql_calls(world) == before


def test_one_query_and_no_further_listing_cover_all_the_updated_pull_requests(world, pr):
    others = [world.open_pull() for _ in range(2)]
    world.wait(120)
    before = graphql_calls(world)
    for one in (pr, *others):
        one.review("sam", "Fine.")
    assert quota_spent(world, lambda: world.wait(180)) == 2
    assert graphql_calls(world) == before + 1


def test_a_review_in_the_second_of_the_last_search_is_found(world, pr):
    world.webhooks = "lose"
    world.clock.now = world.next_minute
    pr.pull.review("sam", "Fine.")
    world.settle()
    pr.pull.review("sam", "/bot help")
    world.wait(60)
    pr.expect("### Commands")


def test_a_review_is_found_behind_many_reviews_and_pull_requests(world, pr):
    with unannounced(world.repo):
        pr.pull.review("sam", "/bot help")
        for _ in range(120):
            pr.pull.review("eve")
        world.clock.now += 1
        for _ in range(35):
            world.repo.open_pull("sam", head=pr.head).close()
    world.wait(60)
    pr.expect("### Commands")
    world.wait(240)
    assert quota_spent(world, lambda: world.wait(60)) == 0


def test_a_flood_of_reviews_hides_no_other_pull_requests_command(world, pr):
    flooded = world.open_pull()
    with unannounced(world.repo):
        pr.pull.review("sam", "/bot help")
        for _ in range(600):
            flooded.pull.review("eve")
    before = graphql_calls(world)
    world.wait(60)
    pr.expect("### Commands")
    assert graphql_calls(world) == before + 10
