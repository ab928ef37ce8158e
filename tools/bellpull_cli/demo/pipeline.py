"""The pipeline that the demo's builds pretend to run. It honours stage lists and reuse."""

import json
from enum import Enum
from fnmatch import fnmatchcase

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
    if ending is Ending.ABORT:
        build.abort("admin")
    elif ending is not Ending.NEVER:
        _finish(build, ending)


def _finish(build: Build, ending: Ending) -> None:
    chosen = _chosen_stages(json.loads(build.parameters["BOT_OPTIONS"]))
    # The visitor picked the ending, so some stage has to bring it about.
    stage_names = [*_BUILD_STAGES, *chosen]
    decisive = FRAGILE_STAGE if FRAGILE_STAGE in chosen else stage_names[-1]
    stages = {name: Stage(name) for name in stage_names}
    tests = [Case(_SUITE, name, stage=decisive) for name in _PASSES]
    if ending is Ending.FAIL:
        if COMPILING_STAGE in chosen:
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
    result = "FAILURE" if ending is Ending.FAIL else "SUCCESS"
    build.finish(result, stages.values(), tests, revision=build.parameters["BOT_SHA"])


def _chosen_stages(options: dict[str, str]) -> list[str]:
    """Returns the test stages that the command's flags leave to run."""
    if options.get("skip_test"):
        return []
    patterns = options.get("stage_list", "*").split(",")
    reused = options.get("reuse_stage_list", "").split(",")
    wanted = [name for name in _TEST_STAGES if any(fnmatchcase(name, pattern) for pattern in patterns)]
    return [name for name in wanted if name not in reused]
