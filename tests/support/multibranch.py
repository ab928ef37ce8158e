"""A world whose pipeline is a multibranch project."""

import re

from bellpull_cli.standins.jenkins.jobs import BOT_PARAMETERS

PROJECT = "engine/ci"
#: Matches a trigger of a pull request's job, with or without parameters.
TRIGGER = r"POST .*/job/PR-[^/]*/build"
RETRY = 'infrastructure = ["agent lost"]\ninfrastructure_retries = 1'


def use_multibranch(world, settings="", declares_parameters=False, **options):
    parameters = BOT_PARAMETERS if declares_parameters else ()
    project = world.jenkins.add_multibranch(PROJECT, world.repo, parameters=parameters, **options)
    world.configure(f'kind = "multibranch"\n{settings}', job=PROJECT)
    return project


def requests_to_jenkins(world, pattern):
    return [line for line in world.jenkins.faults.seen if re.search(pattern, line)]


def discovered(world, pr, settings="", **options):
    project = use_multibranch(world, settings, **options)
    project.notice(pr.pull)
    return project


def push_without_a_webhook(world, pr):
    world.webhooks = "lose"
    pr.pull.push()
    world.webhooks = "deliver"
