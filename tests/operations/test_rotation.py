"""At every step of a rotation, the real parser accepts what GitHub signs with."""

import time

import pytest

from bellpull_cli.operating.output import iso_timestamp
from bellpull_cli.standins.github import Delivery
from tests.operations.terminal import WEBHOOK_URL
from tests.support.world import WEBHOOK_SECRET

ROTATE = "rotate-webhook-secret"


def accepted(world, secret):
    return world.post(*Delivery("ping", "ping", {"zen": "."}).request(secret))["statusCode"] == 200


@pytest.fixture
def hook(operator, world):
    """The App's webhook. The parser has just cached the old secret, and the wait passes on its clock."""
    world.become_app()
    (app,) = world.github.accounts.apps.values()
    app.hook_config |= {"url": WEBHOOK_URL, "secret": WEBHOOK_SECRET}
    assert accepted(world, WEBHOOK_SECRET)

    def wait():
        world.clock.now += 1
        assert accepted(world, operator.stack.secret("webhook")["current"])
        assert accepted(world, app.hook_config["secret"])

    world.github.faults.before("PATCH /app/hook/config", wait)
    return app.hook_config


def test_as_an_app(operator, world, hook):
    said = operator.run(ROTATE, operator.config())
    new = hook["secret"]
    assert new != WEBHOOK_SECRET
    assert new not in said
    assert accepted(world, new)
    assert accepted(world, WEBHOOK_SECRET)

    assert "may be on their way" in operator.run(ROTATE, "--retire", status=1)
    world.store_secret(
        "webhook", operator.stack.secret("webhook") | {"switched_at": iso_timestamp(time.time() - 601)}
    )
    operator.run(ROTATE, "--retire")
    world.clock.now += 300
    assert accepted(world, new)
    assert not accepted(world, WEBHOOK_SECRET)
    assert "no previous secret" in operator.run(ROTATE, "--retire")


@pytest.mark.parametrize("fault", ["refuse", "lose_answer", "delay"])
def test_a_rotation_that_broke_off_is_finished_with_the_same_secret(operator, world, hook, fault):
    world.github.faults.clear()
    getattr(world.github.faults, fault)("PATCH /app/hook/config", times=1)
    assert "Run this again" in operator.run(ROTATE, operator.config(), status=1)
    world.clock.now += 1
    begun = operator.stack.secret("webhook")
    assert accepted(world, hook["secret"])
    assert "may still sign" in operator.run(ROTATE, "--retire", status=1)

    operator.run(ROTATE, operator.config())
    world.github.faults.land()
    assert hook["secret"] == begun["current"]
    assert operator.stack.secret("webhook")["previous"] == WEBHOOK_SECRET
    operator.run(ROTATE, "--retire", "--force")
    assert operator.stack.secret("webhook") == {"current": hook["secret"]}


def test_with_a_token_the_operator_is_given_the_secret_to_paste(operator):
    said = operator.run(ROTATE, operator.config())
    stored = operator.stack.secret("webhook")
    assert stored["current"] in said
    assert WEBHOOK_SECRET not in said
    assert stored["current"] in operator.run(ROTATE, operator.config())
    operator.run(ROTATE, "--retire", typed="n\n", status=1)
    assert operator.stack.secret("webhook") == stored
    operator.run(ROTATE, "--retire", typed="y\n")
    assert operator.stack.secret("webhook") == {"current": stored["current"]}


def test_a_secret_that_cannot_be_read_is_not_overwritten(operator):
    secret_id = operator.stack.resource("WebhookSecret")
    operator.client("secretsmanager").put_secret_value(SecretId=secret_id, SecretString="hand-typed")
    said = operator.run(ROTATE, operator.config(), status=1)
    assert "not a JSON object" in said
    assert "hand-typed" not in said


def test_an_inactive_webhook_is_named_as_the_cause(operator, world):
    world.become_app()
    assert "webhook is not active" in operator.run(ROTATE, operator.config(), status=1)
    assert accepted(world, WEBHOOK_SECRET)
