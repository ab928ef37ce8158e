"""From webhook to trigger, and from a build's end to its status, on the embedded stack."""

import time

from bellpull_cli.demo.world import AUTHOR, standins
from bellpull_cli.stack.deployment import Secrets, deployed

from .figures import Figure, p95

RUNS, POLL_SECONDS = 40, 10


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return time.time()


def figures():
    with standins() as world:
        github, jenkins, repo = world.github, world.jenkins, world.pull.repo
        # Forty runs in a minute are over GitHub's write limit, which is not what is measured here.
        github.limits.writes_per_minute = None
        config = world.config.replace("poll_seconds = 1", f"poll_seconds = {POLL_SECONDS}")
        config = config.replace("[github]", "[github]\nwrites_per_minute = 1000")
        logins = {"main": {"user": jenkins.user, "token": jenkins.token}}
        secrets = Secrets({"current": world.webhook_secret}, {"token": github.token}, logins)
        with deployed(config.encode(), secrets, log=len, progress=len, environment={}) as stack:
            pulls, triggers = [repo.open_pull(AUTHOR) for _ in range(RUNS + 1)], []
            for count, pull in enumerate(pulls, 1):
                pull.comment(AUTHOR, "/bot run")
                headers, body = github.deliveries[-1].request(world.webhook_secret)
                began = time.time()
                stack.deliver(body, headers)
                triggers.append(until(lambda count=count: len(jenkins.builds) == count) - began)
                until(lambda pull=pull: len(pull.comments) == 2)

            # The ends are spread evenly over two ticks.
            ended, shown, began = {}, {}, time.time()

            def all_shown():
                if len(ended) < RUNS and time.time() > began + len(ended) * 2 * POLL_SECONDS / RUNS:
                    build = jenkins.builds[len(ended)]
                    build.finish()
                    ended[build.parameters["BOT_SHA"]] = time.time()
                for sha in ended.keys() - shown.keys():
                    if repo.status(sha).state == "success":
                        shown[sha] = time.time() - ended[sha]
                return len(shown) == RUNS

            until(all_shown)
    yield Figure(f"Webhook to Jenkins trigger, p95 of {RUNS}", p95(triggers[1:]), "s", 1)
    yield Figure(f"Build's end to the status, p95 of {RUNS}", p95(shown.values()), "s", POLL_SECONDS + 2)
