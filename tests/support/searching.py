"""Helpers for the scenarios about the search for lost webhooks."""

from contextlib import contextmanager


@contextmanager
def unannounced(repo):
    """The webhooks are lost, and the stand-in is spared building them."""
    repo.announce = lambda *arguments, **fields: None
    yield
    del repo.announce


def quota_spent(world, action):
    """In calls that GitHub would count: all but those answered with 304."""
    statuses, usual = [], world.network.around

    def noted(call):
        answer = call.perform()
        if call.kind == "http":
            statuses.append(answer[0])
        return answer

    world.network.around = noted
    action()
    world.network.around = usual
    assert statuses
    return sum(status != 304 for status in statuses)
