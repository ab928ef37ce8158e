"""Multibranch projects and Git data, as python-jenkins drives them and as they look on the wire."""

import pytest

from bellpull_cli.standins.github import GitHub
from bellpull_cli.standins.jenkins import Cause

JOB = "/job/engine/job/PR-1"
OLD, HEAD, MERGE = "a" * 40, "b" * 40, "c" * 40


@pytest.fixture
def repo(wire):
    return GitHub(clock=lambda: wire.now).add_repo("acme/engine")


@pytest.fixture
def pull(repo):
    return repo.open_pull("sam")


@pytest.fixture
def project(wire, repo, pull):
    project = wire.jenkins.add_multibranch("engine", repo)
    project.notice(pull)
    return project


def actions(wire, build, field, tree):
    found = wire.get(f"/{build.path}api/json?tree=actions[{tree}]").json["actions"]
    return [action for action in found if field in action]


def revision(wire, build):
    found = actions(wire, build, "revision", "revision[pullHash,hash,merge,target[hash],baseHash]")
    return found[0]["revision"] if found else None


def git_data(wire, build):
    tree = "remoteUrls,lastBuiltRevision[SHA1],buildsByBranchName[buildNumber,marked[SHA1]]"
    return actions(wire, build, "remoteUrls", tree)


def marked(data):
    entries = data["buildsByBranchName"].items()
    return {name: (entry["buildNumber"], entry["marked"]["SHA1"]) for name, entry in entries}


def test_python_jenkins_builds_a_pull_request_first_without_parameters_and_then_with(
    wire, client, project, pull
):
    project.parameters = ["FLAGS"]
    assert wire.post(f"{JOB}/buildWithParameters").status_code == 400
    first = client.build_job("engine/PR-1")
    wire.now += 5
    assert client.get_queue_item(first)["executable"]["number"] == 1
    assert wire.post(f"{JOB}/build").status_code == 400
    client.build_job("engine/PR-1", {"FLAGS": "x"})
    wire.now += 5
    info = client.get_build_info("engine/PR-1", 2, depth=1)
    assert [each["revision"]["pullHash"] for each in info["actions"] if "revision" in each] == [pull.head]
    assert (info["previousBuild"]["number"], info["nextBuild"]) == (1, None)
    client.stop_build("engine/PR-1", 2)
    builds = project.items["PR-1"].builds
    assert [(build.parameters, build.result) for build in builds] == [({}, None), ({"FLAGS": "x"}, "ABORTED")]


def test_a_scan_takes_time_and_names_a_job_for_each_strategy_and_branch(wire, repo, pull):
    project = wire.jenkins.add_multibranch("engine", repo, strategies=("head", "merge"))
    group = pull.enqueue()
    queue_job = f"gh-readonly-queue%2Fmain%2Fpr-1-{group.base_sha}"
    answer = wire.post("/job/engine/build?delay=0sec")
    assert (answer.status_code, answer.location) == (302, "http://localhost/job/engine/")
    assert (wire.jenkins.queue, project.scans, project.items) == ([], 1, {})
    wire.now += 5
    shown = wire.get("/job/engine/api/json?tree=jobs[name],sources[source[repoOwner,repository]]").json
    assert {job["name"] for job in shown["jobs"]} == {"main", queue_job, "PR-1-head", "PR-1-merge"}
    assert shown["sources"][0]["source"].items() >= {"repoOwner": "acme", "repository": "engine"}.items()
    assert revision(wire, project.items[queue_job].start())["hash"] == group.head
    group.destroy()
    assert project.items[queue_job].start().result == "FAILURE"
    project.scan()
    assert wire.post(f"/{project.items[queue_job].path}build").status_code == 409


def test_a_scan_needs_the_permission_and_an_enabled_project(wire, project):
    project.disabled = True
    assert wire.post("/job/engine/build").status_code == 500
    wire.jenkins.permissions.remove("build")
    assert (wire.post("/job/engine/build").status_code, project.scans) == (403, 0)


def test_a_request_merges_into_an_automatic_item_and_still_gets_201(wire, project, pull):
    project.builds_automatically = True
    project.notice(pull)
    project.scan()
    (item,) = project.items["PR-1"].queued
    answer = wire.post(f"{JOB}/build")
    assert (answer.status_code, answer.location) == (201, f"http://localhost/queue/item/{item.id}/")
    wire.now += 5
    (build,) = project.items["PR-1"].builds
    assert build.causes == [Cause("event"), Cause("user", wire.jenkins.user)]
    (action,) = actions(wire, build, "causes", "causes[userId]")
    assert action["causes"][0] == {"_class": "jenkins.branch.BranchEventCause"}


def test_a_base_that_moves_builds_only_the_merge_job_again(wire, repo, pull):
    project = wire.jenkins.add_multibranch("engine", repo, strategies=("head", "merge"))
    project.builds_automatically = True
    project.scan()
    wire.now += 5
    wire.jenkins.settle()
    repo.advance()
    project.scan()
    assert [item.job.name for item in wire.jenkins.queue] == ["main", "PR-1-merge"]


@pytest.mark.parametrize(("pushed_after", "builds_the_push"), [(4, True), (6, False)])
def test_a_build_takes_the_head_of_the_moment_it_starts(wire, project, pull, pushed_after, builds_the_push):
    asked_for = pull.head
    wire.post(f"{JOB}/build")
    wire.now += pushed_after
    pushed = pull.push()
    wire.now += 60
    (build,) = project.items["PR-1"].builds
    assert revision(wire, build)["pullHash"] == build.head == (pushed if builds_the_push else asked_for)


def test_the_commit_shows_late_or_never(wire, project, pull):
    project.revision_takes = 10
    job = project.items["PR-1"]
    slow, stopped = job.start(), job.start()
    project.lookup_fails = True
    failing, hurried = job.start(), job.start()
    stopped.abort()
    hurried.finish("SUCCESS")
    assert (revision(wire, slow), slow.head, failing.building) == (None, pull.head, True)
    wire.now += 10
    assert revision(wire, slow)["pullHash"] == pull.head
    assert [revision(wire, build) for build in (stopped, failing, hurried)] == [None] * 3
    assert (failing.result, hurried.result) == ("FAILURE", "FAILURE")


def test_a_closed_pull_requests_job_is_unbuildable_until_it_reopens_or_is_pruned(wire, project, pull):
    for change, status in [(pull.close, 409), (pull.reopen, 201), (pull.close, 409)]:
        change()
        project.notice(pull)
        assert wire.post(f"{JOB}/build").status_code == status
    project.prune()
    assert wire.post(f"{JOB}/build").status_code == 404


def test_a_merge_job_shows_the_head_only_as_marked(wire, repo, pull):
    project = wire.jenkins.add_multibranch("engine", repo, strategies=("merge",))
    project.scan()
    build = project.items["PR-1"].start()
    shown = revision(wire, build)
    assert (shown["merge"], shown["target"]["hash"], "baseHash" in shown) == (True, pull.base_sha, False)
    (data,) = git_data(wire, build)
    assert marked(data) == {"PR-1": (1, pull.head)}
    assert data["lastBuiltRevision"]["SHA1"] not in (pull.head, pull.base_sha)


def test_git_data_carries_the_entries_of_earlier_builds(wire):
    merging, plain = wire.job.start(), wire.job.start()
    merging.finish(revision=MERGE, merged_head=OLD)
    plain.finish(revision=HEAD)
    assert marked(*git_data(wire, merging)) == {"detached": (1, OLD), "origin/main": (1, OLD)}
    merging.delete()
    assert marked(*git_data(wire, plain)) == {"detached": (2, HEAD), "origin/main": (1, OLD)}


def test_a_shared_library_has_git_data_of_its_own_which_comes_first(wire):
    build = wire.job.start()
    build.finish(revision=HEAD, libraries={"git@example.com:lib": OLD}, remote_urls=["git@example.com:app"])
    shown = [(data["remoteUrls"], data["lastBuiltRevision"]["SHA1"]) for data in git_data(wire, build)]
    assert shown == [(["git@example.com:lib"], OLD), (["git@example.com:app"], HEAD)]
