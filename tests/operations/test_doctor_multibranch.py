"""`doctor` checks a multibranch project, and says what Jenkins does not let it see."""

from types import SimpleNamespace

import pytest

from bellpull_cli.standins.jenkins.jobs import BOT_PARAMETERS
from tests.operations.test_doctor import found
from tests.support.world import JOB

PROJECT = "engine/ci"


@pytest.fixture
def examine(operator):
    def findings(level, settings="", job=PROJECT, **options):
        return found(operator, level, job=job, repo=f'kind = "multibranch"\n{settings}', **options)

    return findings


@pytest.fixture
def project(world):
    world.open_pull()
    project = world.jenkins.add_multibranch(PROJECT, world.repo, parameters=BOT_PARAMETERS)
    project.scan()
    return project


def build_once(world):
    world.new_services().jenkins("main").trigger(f"{PROJECT}/PR-1", {}, has_parameters=False)
    world.jenkins.settle()
    world.build.finish()


@pytest.mark.parametrize("abort_previous", [False, True])
def test_a_sound_project_passes_however_its_jobs_treat_concurrency(world, project, examine, abort_previous):
    build_once(world)
    project.items["PR-1"].concurrent = project.items["PR-1"].abort_previous = abort_previous
    passed = examine("ok")
    for text in ("follows acme/engine", "as PR-1 does", "declares BOT_RUN_ID", "started none"):
        assert text in passed
    assert PROJECT not in examine("warning")
    assert (len(world.jenkins.builds), project.scans) == (1, 0)


def test_what_cannot_be_seen_is_not_passed(world, examine):
    world.jenkins.add_multibranch(PROJECT, world.repo)
    unchecked = examine("unchecked")
    for text in ("job names", "parameters: No pull", "suppressAutomatic", "githubSkipNotifications", "trust"):
        assert text in unchecked


def test_a_job_that_is_not_the_project(project, examine):
    assert "It is a folder" in examine("failed", job="engine")
    assert f"That is `{PROJECT}`" in examine("failed", job=f"{PROJECT}/main")
    assert "Remove `kind" in examine("failed", job=JOB)
    assert "`nope` was not found" in examine("failed", job="nope")


def test_without_kind_the_finding_names_that_key(operator, project):
    assert '`kind = "multibranch"`' in found(operator, "failed", job=PROJECT)


def test_a_project_of_another_repository(project, examine):
    project.repo = SimpleNamespace(full_name="acme/other")
    assert "follows acme/other, and not acme/engine" in examine("failed")


def test_the_names_must_fit_the_checkout_strategy(project, examine):
    assert "look for PR-1-head, but the job is called PR-1" in examine("failed", 'checkout_strategy = "head"')
    project.strategies = ("head", "merge")
    project.scan()
    assert "Set `checkout_strategy`" in examine("failed")
    assert "as PR-1-merge does" in examine("ok", 'checkout_strategy = "merge"')


def test_missing_parameters_fail_only_if_the_pipeline_requires_them(world, project, examine):
    project.parameters = ["BOT_RUN_ID"]
    build_once(world)
    assert "Flags are refused" in examine("warning")
    own = 'parameters.TARGET = "{base}"'
    assert "does not declare TARGET, so runs are refused" in examine("failed", own)
    assert "first builds" in examine("warning", own, status=1)


def test_builds_that_jenkins_starts_and_untrusted_forks_are_warnings(world, project, examine):
    project.builds_automatically = True
    project.scan()
    world.wait(10)
    warnings = examine("warning", "untrusted_forks = true")
    for text in (f"started {PROJECT}/PR-1 #1 by itself", "suppressAutomaticTriggering", "`untrusted_forks`"):
        assert text in warnings
