"""Which pipelines a command or an event is for: `when`, `labels`, globs, `--failed` and named passes."""

import pytest

from bellpull.messages import RepoRef
from bellpull.views.audit import list_audit_entries
from tests.support.pipelines import finish_all, running, states, use_pipelines

AUTO = "auto_run = true\nauto_run_delay_seconds = 0"
NAMED, ASKED, LABELLED = 'when = "named"', 'when = "asked"', 'labels = ["UI", "design"]'


def description(pr, name):
    return pr.repo.status(pr.head, f"ci/jenkins/{name}").description


def audited(world):
    entries = list_audit_entries(world.store, [RepoRef(id=world.repo.id, name="acme/engine")])
    return [(entry.command, entry.pipelines) for entry in entries]


# `when`


def test_each_kind_of_pipeline_starts_only_when_it_should(world):
    use_pipelines(world, AUTO, unit="", slow=ASKED, soak=NAMED)
    pr = world.open_pull()
    assert (running(world), states(pr)) == (["unit"], {"unit": "pending", "slow": "pending"})
    assert description(pr, "slow") == "Waiting for the comment /bot run slow"
    finish_all(world, failing=["unit"])
    pr.expect("Failed", "/bot run unit --stage-list")

    soak = pr.start("soak")
    pr.start()
    assert (running(world), soak.building) == (["slow", "soak", "unit"], True)


def test_a_required_named_pipeline_is_never_passed_by_a_run_without_it(world):
    use_pipelines(world, AUTO, unit="", soak=f"{NAMED}\nrequired = true", fuzz=NAMED)
    pr = world.open_pull()
    assert description(pr, "soak") == "Waiting for the comment /bot run soak"
    finish_all(world)
    pr.say("/bot run")
    pr.expect("triggered", "`soak` is required, but runs only by name: `/bot run soak`.")
    finish_all(world)
    pr.expect("Passed")
    assert states(pr) == {"unit": "success", "soak": "pending"}
    pr.enqueue()
    assert running(world) == ["soak", "unit"]


def test_a_plain_command_is_refused_if_every_pipeline_needs_its_name(world, pr):
    use_pipelines(world, a=NAMED, b=NAMED)
    for command in ("run", "skip --comment x", "reuse-pipeline"):
        pr.say(f"/bot {command}")
        pr.expect("Name the pipelines that you mean: `a`, `b`.")


def test_the_advice_in_a_status_keeps_the_name(world, pr):
    use_pipelines(world, unit="", soak=NAMED)
    for arguments in ("soak", "--failed"):
        pr.start(arguments).abort("sam")
        world.tick()
        pr.expect("ABORTED")
        assert description(pr, "soak").endswith("Comment /bot run soak")


def test_a_plain_run_passes_a_required_named_pipeline_only_if_it_is_untouched_and_untested(world, pr):
    use_pipelines(world, unit="", soak=f'{NAMED}\nrequired = true\npaths = ["lab/"]')
    pr.run()
    assert states(pr) == {"unit": "success", "soak": "success"}
    pr.run("soak", result="FAILURE")
    pr.run()
    assert states(pr) == {"unit": "success", "soak": "failure"}


# `labels`


def test_a_labelled_pipeline_runs_only_with_its_label(world, pr):
    use_pipelines(world, unit="", ui=LABELLED)
    pr.say("/bot run ui")
    pr.expect("`ui` runs only for a pull request with the label `UI` or `design`.")
    pr.run("u*")
    pr.label("ui")
    assert (running(world), states(pr)) == ([], {"unit": "success"})
    pr.start()
    assert running(world) == ["ui", "unit"]


@pytest.mark.parametrize("webhooks", ["deliver", "lose"])
def test_adding_the_label_starts_that_pipeline_alone_and_once(world, webhooks):
    use_pipelines(world, AUTO, unit="", ui=LABELLED, review=f"{LABELLED}\n{ASKED}")
    pr = world.open_pull()
    world.webhooks = webhooks
    pr.label("ui")
    world.wait(70)
    pr.label("design")
    pr.label("bug")
    world.wait(70)
    assert ([build.job.name for build in world.jenkins.builds], running(world)) == (
        ["unit", "ui"],
        ["ui", "unit"],
    )
    finish_all(world, failing=["ui"])
    pr.expect("Failed", "/bot run ui --stage-list")


def test_a_label_is_not_missed_when_a_command_reads_it_first(world):
    use_pipelines(world, AUTO, unit="", ui=LABELLED)
    pr = world.open_pull()
    finish_all(world)
    world.webhooks = "hold"
    pr.label("ui")
    pr.say("/bot run unit")
    world.release_webhooks(order=lambda held: held[::-1])
    pr.expect("triggered")
    assert running(world) == ["ui", "unit"]


@pytest.mark.parametrize("options", [{"author": "visitor", "fork_owner": "visitor"}, {"draft": True}])
def test_a_label_starts_nothing_where_runs_are_not_automatic(world, options):
    use_pipelines(world, AUTO, unit="", ui=LABELLED)
    world.open_pull(**options).label("ui", by="dana")
    world.wait(70)
    assert world.jenkins.builds == []


@pytest.mark.parametrize("command", ["kill", "kill *", "skip --comment x"])
def test_a_command_does_not_stop_a_later_label_even_if_it_arrives_after_it(world, command):
    use_pipelines(world, AUTO, unit="", ui=LABELLED)
    pr = world.open_pull()
    finish_all(world)
    world.webhooks = "hold"
    pr.say(f"/bot {command}")
    pr.label("ui")
    world.release_webhooks()
    pr.expect_both(command.split()[0])
    assert (running(world), states(pr)["ui"]) == (["ui"], "pending")


def test_a_kill_stops_an_earlier_label_whose_webhook_was_lost(world):
    use_pipelines(world, AUTO, unit="", ui=LABELLED)
    pr = world.open_pull()
    world.webhooks = "lose"
    pr.label("ui")
    world.webhooks = "deliver"
    pr.say("/bot kill")
    pr.expect_both("kill")
    world.wait(70)
    assert running(world) == []


def test_a_label_that_overtakes_the_opening_is_built_once(world):
    use_pipelines(world, AUTO, unit="", ui=LABELLED)
    world.webhooks = "hold"
    pr = world.open_pull()
    pr.label("ui")
    world.release_webhooks(order=lambda held: held[::-1])
    finish_all(world, failing=["unit"])
    assert "`ui`" not in pr.expect("Failed")
    assert (len(world.jenkins.builds), states(pr)) == (2, {"unit": "failure", "ui": "success"})


def test_the_only_pipeline_runs_in_the_merge_queue_whatever_its_labels(world, pr):
    world.configure(LABELLED)
    group = pr.enqueue()
    assert world.build.parameters["BOT_SHA"] == group.head


def test_a_required_pipeline_without_its_label_waits_for_it(world):
    use_pipelines(world, AUTO, unit="", ui=f"{LABELLED}\nrequired = true")
    pr = world.open_pull()
    finish_all(world)
    assert (states(pr)["ui"], description(pr, "ui")) == ("pending", "Waiting for the label UI or design")
    pr.label("design")
    finish_all(world)
    assert states(pr) == {"unit": "success", "ui": "success"}


# Globs and `--failed`


def test_a_glob_names_every_pipeline_for_the_base_that_it_matches(world, pr):
    use_pipelines(world, unit="", volume_a=NAMED, volume_b=NAMED, volume_old='branches = ["stable"]')
    pr.start("VOLUME-*")
    assert running(world) == ["volume-a", "volume-b"]
    pr.say("/bot kill *-a")
    pr.expect_both("kill", "Successfully killed")
    assert running(world) == ["volume-b"]
    pr.say("/bot run *-old")
    pr.expect("`*-old` does not apply to the base branch `main`")


def test_failed_reruns_what_failed_or_erred_and_leaves_the_rest(world, pr):
    use_pipelines(world, passes="", fails="", aborted="", slow="")
    pr.start()
    builds = {build.job.name: build for build in world.jenkins.running}
    builds["passes"].finish()
    builds["fails"].finish("FAILURE")
    builds["aborted"].abort("sam")
    world.tick()
    pr.start("--failed")
    assert (running(world), builds["slow"].building) == (["aborted", "fails", "slow"], True)
    assert "failed" not in world.options
    pr.say("/bot run --failed")
    pr.expect("No pipeline has failed on")
    finish_all(world)
    pr.expect("#1 [ run ] completed")
    pr.expect("#2 [ run ] completed")
    assert set(states(pr).values()) == {"success"}


def test_failed_knows_only_this_commit_and_these_names(world, pr):
    use_pipelines(world, a="", b="")
    pr.start()
    finish_all(world, failing=["a"])
    pr.expect("Failed")
    pr.say("/bot run b --failed")
    pr.expect("None of those pipelines has failed")
    pr.push()
    pr.say("/bot run --failed")
    pr.expect("No pipeline has failed")


def test_a_partial_pass_of_one_pipeline_offers_a_full_run_of_that_one(world, pr):
    use_pipelines(world, lint="", unit="")
    assert pr.run("lint --stage-list A").endswith("```text\n/bot run lint\n```")


# Named skips and reuses


def test_a_named_skip_passes_and_kills_only_what_it_names(world, pr):
    use_pipelines(world, linux="", windows_10="", windows_11="")
    pr.start()
    pr.say('/bot skip windows-* --comment "no hosts"')
    pr.expect_both("skip", "This covers only `windows-10`, `windows-11`.")
    assert running(world) == ["linux"]
    assert states(pr) == {"linux": "pending", "windows-10": "success", "windows-11": "success"}
    assert audited(world) == [("skip", ("windows-10", "windows-11"))]


def test_a_named_skip_leaves_the_other_pipelines_their_automatic_run(world):
    use_pipelines(world, AUTO, linux="", windows="")
    world.webhooks = "hold"
    pr = world.open_pull()
    pr.say("/bot skip windows --comment x")
    world.release_webhooks(order=lambda held: held[::-1])
    pr.expect_both("skip")
    assert (running(world), states(pr)) == (["linux"], {"linux": "pending", "windows": "success"})


def test_a_plain_skip_leaves_out_what_is_neither_required_nor_expected(world, pr):
    use_pipelines(world, unit="", soak=NAMED, ui=LABELLED, gate=f"{NAMED}\nrequired = true")
    pr.say("/bot skip --comment trivial")
    pr.expect_both("skip")
    assert states(pr) == {"unit": "success", "gate": "success"}


def test_a_named_reuse_needs_a_pass_of_only_those_pipelines(world, pr):
    use_pipelines(world, linux="", windows="")
    pr.start()
    finish_all(world, failing=["windows"])
    pr.expect("Failed")
    pr.reword()
    pr.say("/bot reuse-pipeline windows")
    pr.expect("The newest full run of `windows`", "```text\n/bot run windows\n```")
    windows = pr.start("windows")
    pr.say("/bot reuse-pipeline linux")
    pr.expect_both("reuse-pipeline", "same tree", "This covers only `linux`.")
    assert (windows.building, states(pr)) == (True, {"linux": "success", "windows": "pending"})
    assert audited(world) == [("reuse-pipeline", ("linux",))]


# Shared contexts


def test_a_shared_context_is_not_left_green_by_the_other_branch_s_pipeline(world, pr):
    use_pipelines(world, 'context = "check"', new='branches = ["main"]', old='branches = ["!main"]')
    pr.run()
    pr.retarget("stable")
    assert states(pr) == {"check": "pending"}
    pr.run(result="FAILURE")
    assert (world.build.job.name, states(pr)) == ("old", {"check": "failure"})


def test_an_overlap_that_the_file_hides_is_refused_even_for_one_name(world):
    use_pipelines(world, 'context = "check"', a='branches = ["v[12]"]', b='branches = ["v[23]"]')
    pr = world.open_pull(base="v2")
    pr.say("/bot skip a --comment x")
    pr.expect("two pipelines would set the same status")


# `status`


def test_the_status_of_several_pipelines_is_a_table_with_the_worst_first(world, pr):
    use_pipelines(world, lint="", unit="", docs="", soak=NAMED)
    world.finish("FAILURE", pr.start("unit"))
    pr.expect("Failed")
    pr.say('/bot skip lint --comment "a | b"')
    pr.expect_both("skip")
    pr.say("/bot status")
    assert pr.expect("| Pipeline |").split("\n") == [
        f"| Pipeline | Status on `{pr.head[:7]}` | Newest run |",
        "|---|---|---|",
        "| `unit` | ❌ **failure** | PR_Github #1 failed 3 s ago. |",
        "| `docs` | ➖ not set | None yet. |",
        "| `lint` | ✅ **success**: `Skipped by dana: a \\| b` | None yet. |",
    ]
