"""A build is retried only if each failure in it is the infrastructure's or a known flake, and not too often.

A retry is known by its id, so one is not seen in a multibranch job that takes no parameters.
"""

import re

from ..workload import Order, job_name
from .evidence import require, top_of


def retries(seen):
    """Yields each retry's first trigger, its number, and the builds that it may be a retry of."""
    first_triggers = {one.parameters.get("BOT_RUN_ID"): one for one in reversed(seen.witness.triggers)}
    for id, trigger in first_triggers.items():
        if retry := re.fullmatch(r"(.*)-retry(\d+)", id or ""):
            number = int(retry[2])
            earlier_id = f"{retry[1]}-retry{number - 1}" if number > 1 else retry[1]
            yield trigger, number, [one for one in seen.builds if _may_be(one, earlier_id, trigger)]


def _may_be(build, id, retry):
    if build.building or build.ended_at > retry.at:
        return False
    if build.parameters.get("BOT_RUN_ID"):
        return build.parameters["BOT_RUN_ID"] == id
    return (job_name(build), build.job.head_name) == (retry.job, retry.branch)


def check_retries(seen):
    setup = seen.diary.setup
    for trigger, number, builds in retries(seen):
        id = trigger.parameters["BOT_RUN_ID"]
        excused = [build for build in builds if _is_excused(seen, build, trigger.at)]
        failures = [seen.failures_of(build) for build in builds]
        require(excused, "retries", f"{id} retries a build with a new failure, or none: {failures}")
        limit = setup.flaky_retries
        if any(_is_the_infrastructure_alone(seen, build) for build in excused):
            limit = max(limit, setup.infrastructure_retries)
        require(number <= limit, "retry limits", f"{id} is over the limit of {limit}")


def _is_the_infrastructure_alone(seen, build):
    return all(failure.cause == "infrastructure" for failure in seen.failures_of(build))


def _is_excused(seen, build, at):
    failures = seen.failures_of(build)
    if build.result != "FAILURE" or not failures:
        return False
    return all(failure.cause == "infrastructure" or _has_flaked(seen, failure, at) for failure in failures)


def _has_flaked(seen, failure, at):
    """Whether the leaf had both failed for this cause and passed, in the bot's builds of one variant."""

    def variant_of(build):
        return job_name(build), Order.of(build).variant

    failed_in = {
        variant_of(one.build)
        for one in seen.diary.failures
        if (one.leaf, one.cause) == (failure.leaf, failure.cause) and one.at <= at and seen.is_ours(one.build)
    }
    return any(
        variant_of(top_of(build)) in failed_in
        for passed_at, build, leaf in seen.diary.passes
        if leaf == failure.leaf and passed_at <= at and seen.is_ours(top_of(build))
    )
