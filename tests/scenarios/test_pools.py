"""A cap that several pipelines and repositories share."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from bellpull.records import slot_queue
from tests.support.pipelines import finish_all, running, use_pipelines
from tests.support.world import dispatcher

IN_POOL = 'pool = "gpus"'


def pool_of(size):
    return f"[pools.gpus]\nmax_concurrent = {size}"


def ask(world, text, repo=None):
    """Comments on a new pull request whose replies the test does not read."""
    pull = (repo or world.repo).open_pull("dana")
    pull.comment("dana", text)
    world.wait(1)
    return pull


def started(world):
    return [build.job.name for build in world.jenkins.builds]


def test_pipelines_of_two_repositories_take_turns_in_order_with_priority_first(world):
    world.jenkins.add_job("site")
    site = world.github.add_repo("acme/site")
    site.grant("dana", "write")
    other = f'{pool_of(1)}\n[repos."acme/site"]\njob = "site"\n{IN_POOL}'
    use_pipelines(world, f"{IN_POOL}\nflags.urgent.priority = true", other, a="", b="", c="")
    ask(world, "/bot run a")
    waiting = ask(world, "/bot run", site)
    ask(world, "/bot run b")
    ask(world, "/bot run c --urgent")
    waiting.comment("dana", "/bot status")
    world.wait(1)
    assert "number 2 in line" in waiting.comments[-1].body
    for _ in range(4):
        assert len(running(world)) == 1
        finish_all(world)
        world.tick()
    assert started(world) == ["a", "c", "site", "b"]
    assert world.store.load(slot_queue.SlotQueue(repo_id=0, pipeline="", pool="gpus")).tickets == ()


def test_a_pipeline_at_its_own_cap_holds_up_no_other(world):
    use_pipelines(world, IN_POOL, pool_of(3), big="max_concurrent = 1", small="")
    for name in ("big", "big", "small", "small", "small"):
        ask(world, f"/bot run {name}")
    world.tick()
    assert running(world) == ["big", "small", "small"]
    world.finish(build=world.jenkins.builds[0])
    world.tick()
    assert (running(world), started(world)[-1]) == (["big", "small", "small"], "big")


def test_a_job_that_does_not_answer_holds_up_no_other(world):
    use_pipelines(world, IN_POOL, pool_of(1), down="", up="")
    for name in ("up", "down", "up"):
        ask(world, f"/bot run {name}")
    world.jenkins.faults.refuse("/job/down/", 503)
    finish_all(world)
    world.wait(30)
    assert started(world) == ["up", "up"]
    world.jenkins.faults.clear()
    world.wait(60)
    assert running(world) == ["up"]
    finish_all(world)
    world.tick()
    assert running(world) == ["down"]


def test_a_new_size_counts_at_once_and_a_removed_pool_strands_nothing(world):
    use_pipelines(world, IN_POOL, pool_of(1), a="")
    for _ in range(4):
        ask(world, "/bot run")
    world.use_config(world.config_text.replace("max_concurrent = 1", "max_concurrent = 2"))
    world.tick()
    assert len(running(world)) == 2
    world.use_config(world.config_text.replace(IN_POOL, "").replace(pool_of(2), ""))
    world.tick()
    assert len(running(world)) == 4


def test_an_automatic_run_waits_outside_a_full_queue_and_a_command_is_refused(world, monkeypatch):
    monkeypatch.setattr(slot_queue, "MAX_TICKETS", 2)
    use_pipelines(world, f"{IN_POOL}\nauto_run = true\nauto_run_delay_seconds = 0", pool_of(1), a="")
    pulls = [world.open_pull() for _ in range(3)]
    pulls[2].say("/bot run")
    pulls[2].expect("Too many runs are waiting")
    for _ in pulls:
        assert running(world) == ["a"]
        finish_all(world)
        world.tick()
    assert len(started(world)) == 3


@pytest.mark.over_http
def test_the_cap_holds_under_concurrent_dispatchers(world):
    use_pipelines(world, IN_POOL, pool_of(3), a="", b="")
    for _ in range(4):
        world.repo.open_pull("dana").comment("dana", "/bot run")
    while world.outbox:
        world.send_webhook(world.outbox.pop())
    events = [
        {"Records": [{"body": letter.body}]} for letter in world.mailroom.ready() if "comment" in letter.body
    ]
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda event: dispatcher.handle(event, None, world.new_services()), events))
    world.tick()
    assert len(world.jenkins.builds) == 3
