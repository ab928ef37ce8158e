"""A stacked pull request is judged by the base of its stack, as GitHub's branch protection judges it."""

import pytest

from tests.support.conversation import Conversation


@pytest.fixture
def bottom(world):
    return world.open_pull(files={"server/api.py": "api\n"})


@pytest.fixture
def top(world, bottom):
    """It is against the branch of `bottom`, and not yet in a stack with it."""
    conversation = Conversation(world, bottom.open_above("dana", files={"docs/api.md": "How\n"}))
    world.conversations.append(conversation)
    return conversation


def test_branches_paths_and_templates_follow_the_stack_s_base(world, bottom, top):
    world.configure('branches = ["main"]\npaths = ["server/"]\ncontext = "ci/{base}"')
    top.say("/bot run")
    top.expect("No pipeline applies", "topic-1")

    top.stack_on(bottom.pull)
    top.run()
    assert world.repo.status(top.head, "ci/main").state == "success"


@pytest.mark.parametrize(("webhooks", "seconds"), [("deliver", 1), ("lose", 119)])
def test_joining_a_stack_voids_a_pass_against_the_branch_below(world, bottom, top, webhooks, seconds):
    top.run()
    world.wait(180)
    world.open_pull()  # The search moves on to newer changes.
    world.wait(120)
    world.webhooks = webhooks
    top.stack_on(bottom.pull)
    world.wait(seconds)
    assert "base branch changed" in top.status.description


def test_leaving_a_stack_voids_the_pass_though_no_webhook_tells(world, bottom, top):
    top.stack_on(bottom.pull)
    top.run()
    world.wait(180)
    world.open_pull()
    world.wait(120)
    top.unstack()
    world.wait(119)
    assert "base branch changed" in top.status.description


def test_a_retarget_of_the_bottom_is_one_of_the_whole_stack(world, bottom, top):
    top.stack_on(bottom.pull)
    top.run()
    world.wait(180)
    bottom.retarget("release")
    world.wait(119)
    assert "base branch changed" in top.status.description


def test_a_run_outlives_a_retarget_to_the_stack_s_own_base(world, bottom, top):
    top.stack_on(bottom.pull)
    top.start()
    top.retarget("main")
    world.finish()
    top.expect("Passed")
    assert top.state == "success"


def test_a_skip_from_before_the_stack_does_not_pass_for_its_base(world, bottom, top):
    world.webhooks = "hold"
    top.say("/bot skip --comment only a draft branch")
    top.stack_on(bottom.pull)
    world.release_webhooks(reversed)
    top.expect("base branch")
    assert top.state is None


@pytest.mark.parametrize("branches", ["", 'branches = ["main"]'])
def test_joining_a_stack_starts_the_automatic_run(world, bottom, branches):
    world.configure(f"auto_run = true\n{branches}")
    top = world.open_pull(base=bottom.head_ref)
    world.wait(30)
    top.stack_on(bottom.pull)
    world.wait(40)
    assert [build.parameters["BOT_BASE_REF"] for build in world.jenkins.running] == ["main"]
