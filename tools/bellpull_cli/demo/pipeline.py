"""The pipeline that the demo's builds pretend to run. It honours `--skip-test`, stage lists and reuse."""

import json
from collections.abc import Sequence
from dataclasses import replace
from enum import Enum

from bellpull.commands.wildcards import matches, matching

from ..standins.jenkins import Build, Case, Stage
from .noisy_log import noisy_log

COMPILING_STAGE = "A10-CPP-1"
FRAGILE_STAGE = "H100-PyTorch-1"
_BUILD_STAGES = ("Checkout", "Build-x86_64")
_TEST_STAGES = (COMPILING_STAGE, "A10-PyTorch-1", FRAGILE_STAGE, "H100-TensorRT-1")
_SUITE = "tests.test_kv_cache"
_FAILURES = {
    "test_block_reuse[fp8]": "AssertionError: expected 12 reused blocks, got 11",
    "test_eviction_under_pressure": "RuntimeError: block 407 was evicted while still referenced",
}
_PASSES = ("test_allocate", "test_free", "test_block_reuse[fp16]", "test_prefix_match")
_FAILED_LOG = "\n".join(
    [
        "+ pytest tests/test_kv_cache.py --junitxml=results.xml",
        "collected 6 items",
        "tests/test_kv_cache.py ....FF",
        *(f"FAILED tests/test_kv_cache.py::{name} - {message}" for name, message in _FAILURES.items()),
        "2 failed, 4 passed in 84.12s",
        "",
    ]
)


class Ending(Enum):
    """How a pretend build ends. Each value is its label on the page."""

    PASS = "Passes"
    FAIL = "Fails to compile, and fails two tests"
    RETRY = "Passes after a retried test"
    ABORT = "Is aborted in Jenkins"
    NEVER = "Runs until it is killed"


def begin(build: Build) -> None:
    stages = [Stage("Checkout"), Stage("Build-x86_64", "running")]
    build.progress(stages, revision=build.parameters["BOT_SHA"])


def end(build: Build, ending: Ending) -> None:
    """Ends the build as chosen, unless its flags name an unknown stage or leave no test to decide it."""
    options = json.loads(build.parameters["BOT_OPTIONS"])
    if unknown := _unknown_stages(options):
        error = f"No stage matches {', '.join(unknown)}. The stages are {', '.join(_TEST_STAGES)}."
        _finish(build, [Stage("Test", "failure", error=error)], log=f"ERROR: {error}")
    elif ending is Ending.ABORT:
        build.abort("admin")
    elif ending is not Ending.NEVER:
        _run_tests(build, _stages_to_run(options, ending), ending)


def _run_tests(build: Build, names: list[str], ending: Ending) -> None:
    if not names:
        _finish(build, [])
        return
    decisive = FRAGILE_STAGE if FRAGILE_STAGE in names else names[-1]
    stages = {name: Stage(name) for name in names}
    tests = [Case(_SUITE, name, stage=decisive) for name in _PASSES]
    if ending is Ending.FAIL:
        if COMPILING_STAGE in names:
            stages[COMPILING_STAGE] = Stage(
                COMPILING_STAGE, "failure", noisy_log(), "script returned exit code 2"
            )
        stages[decisive] = Stage(decisive, "failure", _FAILED_LOG, "script returned exit code 1")
        tests += [
            Case(_SUITE, name, "FAILED", message, f"tests/test_kv_cache.py: in {name}\n{message}", decisive)
            for name, message in _FAILURES.items()
        ]
    else:
        retries = 1 if ending is Ending.RETRY else 0
        tests += [Case(_SUITE, name, stage=decisive, retries=retries) for name in _FAILURES]
    _finish(build, list(stages.values()), tests)


def _finish(build: Build, test_stages: list[Stage], tests: Sequence[Case] = (), log: str = "") -> None:
    result = "FAILURE" if any(stage.state == "failure" for stage in test_stages) else "SUCCESS"
    stages = [Stage(name, start=start, seconds=1) for start, name in enumerate(_BUILD_STAGES)]
    stages += [replace(stage, start=len(_BUILD_STAGES), seconds=3) for stage in test_stages]
    build.finish(result, stages, tests, log, revision=build.parameters["BOT_SHA"])


def _unknown_stages(options: dict[str, str]) -> list[str]:
    return [pattern for pattern in _patterns(options) if not any(matching(pattern, _TEST_STAGES))]


def _stages_to_run(options: dict[str, str], ending: Ending) -> list[str]:
    """Returns the test stages that the command's flags leave to run."""
    patterns = _patterns(options)
    wanted = [name for name in _TEST_STAGES if any(matches(pattern, name) for pattern in patterns)]
    reused = options.get("reuse_stage_list", "").split(",")
    left = [name for name in wanted if name not in reused]
    # A pipeline is free to reuse nothing, and some stage has to bring about a failure or a retry.
    return left if left or ending is Ending.PASS else wanted


def _patterns(options: dict[str, str]) -> list[str]:
    """Returns the stage names, with wildcards, that the command asks for."""
    if options.get("skip_test"):
        return []
    joined = f"{options.get('stage_list', '*')},{options.get('extra_stage', '')}"
    return [pattern for pattern in joined.split(",") if pattern]
