"""Five conversations from public pull requests of NVIDIA/TensorRT-LLM, with the reasons reworded.

Each takes an object with the verbs below, so that both the scenarios and the crash sweep can play it.
"""

NO_FAIL_FAST = "/bot run --disable-fail-fast"
PARTIAL = "/bot run --post-merge --only-multi-gpu-test"


def fails_then_passes(pr):
    pr.run("/bot run", "FAILURE")
    pr.run("/bot run --disable-fail-fast --post-merge", "SUCCESS")


def fails_until_skipped(pr):
    pr.run("/bot run", "SUCCESS")
    pr.push()
    for _ in range(3):
        pr.run("/bot run", "FAILURE")
    pr.start(NO_FAIL_FAST)
    pr.run(NO_FAIL_FAST, "FAILURE", superseding=1)
    pr.run("/bot run", "FAILURE")
    pr.skip("that test is waived now")


def only_one_command_among_the_chatter(pr):
    pr.chat("review-helper[bot]", "## Walkthrough\n\n" + "A long summary.\n" * 200 + "/bot run\n")
    pr.run("/bot run", "SUCCESS")
    pr.chat("sam", "@acme/runtime-devs, could you take a look?")


def twelve_runs(pr):
    pr.run("/bot run", "SUCCESS", retried=True)
    for _ in range(2):
        pr.run("/bot run --post-merge", "FAILURE")
    pr.run(PARTIAL, "SUCCESS")
    for _ in range(3):
        pr.run(NO_FAIL_FAST, "FAILURE")
    pr.run(PARTIAL, "SUCCESS")
    pr.run("/bot run", "FAILURE")
    for _ in range(2):
        pr.start(NO_FAIL_FAST)
        pr.run(NO_FAIL_FAST, "FAILURE", superseding=1)
    pr.run(NO_FAIL_FAST, "SUCCESS", retried=True)


def killed_and_skipped_at_once(pr):
    pr.run("/bot run", "FAILURE")
    pr.start(NO_FAIL_FAST)
    pr.start(NO_FAIL_FAST)
    pr.run(NO_FAIL_FAST, "FAILURE", superseding=2)
    pr.start(NO_FAIL_FAST)
    pr.kill_and_skip("failures are unrelated and waived on main")


THREADS = (
    fails_then_passes,
    fails_until_skipped,
    only_one_command_among_the_chatter,
    twelve_runs,
    killed_and_skipped_at_once,
)
