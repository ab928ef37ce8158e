"""Verbs, flags and values, as people type them. The expected values are model-labelled."""

import pytest

from bellpull.commands.grammar import Command
from bellpull.commands.parse import parse
from tests.unit.parse.support import DEFAULT, SHA, cases, full, partial, skip, stages


# fmt: off
@cases({
    "reuse": ("/bot reuse-pipeline", Command(verb="reuse-pipeline")),
    "kill": ("/bot KILL", Command(verb="kill")),
    "status": ("/bot status", Command(verb="status")),
    "switches": (
        "/bot run --post-merge --only-multi-gpu-test", partial(post_merge=True, only_multi_gpu_test=True),
    ),
    "a switch twice": ("/bot run --Post-Merge --POST-MERGE", full(post_merge=True)),
    "an em dash": ("/bot run —disable-fail-fast", full(disable_fail_fast=True)),
    "en dashes": ("/bot run –post–merge", full(post_merge=True)),
    "prose below": (
        "/bot run --disable-fail-fast\n\nThe two failures in `test_sampler` aren't from this change.",
        full(disable_fail_fast=True),
    ),
    "a flag on the next line": (f'/bot skip --comment "x"\n--commit {SHA}', skip("x", commit=SHA)),
    "a bare reason above a flag": (f"/bot skip --comment a b \r\n  --Commit {SHA}", skip("a b", commit=SHA)),
    "a dash on the next line": (f"/bot skip --comment x\n—commit {SHA}", skip("x", commit=SHA)),
    "a flag on each line": (
        "/bot run --reuse-test\n--stage-list A,\n\t--post-merge\nThanks\n--debug",
        partial(reuse_test=True, stage_list=("A",), post_merge=True),
    ),
    "a continued line": ("/bot run \\\n  --post-merge", full(post_merge=True)),
    "a backslash after every word": (
        "/bot \\\nrun\\\r\n--post-merge\\ \n--reuse-test\\\n7\\\n--extra-stage \\\nA\\\n, 'B'\\\n, C",
        full(post_merge=True, reuse_test=7, extra_stage=("A", "B", "C")),
    ),
    "a backslash in a quoted list": ('/bot run --stage-list "A, \\\n  B"', stages("A", "B")),
    "a backslash after a reason": (f'/bot skip --comment "x"\\\n--commit "{SHA}"', skip("x", commit=SHA)),
    "a continued bare reason": (
        f"/bot skip --comment only \\\n  docs \\\n--commit {SHA}", skip("only docs", commit=SHA),
    ),
    "a backslash that continues nothing": ("/bot skip --comment C:\\docs\\\n\nThanks", skip("C:\\docs\\")),
    "a flag on a reason's second line": ('/bot skip --comment "adds\n--commit"', skip("adds\n--commit")),
    "a flag after a hidden remark": ("/bot run <!-- x --> --post-merge", full(post_merge=True)),
    "equals": ('/bot run --stage-list="A10-TensorRT-4"', stages("A10-TensorRT-4")),
    "spaced equals": ("/bot run --stage-list = A", stages("A")),
    "no stages": ('/bot run --stage-list ""', stages()),
    "a wildcard": ('/bot run --stage-list "DGX_H100*"', stages("DGX_H100*")),
    "brackets": (
        '/bot run --stage-list "DGX_H100-4_GPUs-PyTorch-Others-1, DGX_H200-8_GPUs-PyTorch-[Post-Merge]"',
        stages("DGX_H100-4_GPUs-PyTorch-Others-1", "DGX_H200-8_GPUs-PyTorch-[Post-Merge]"),
    ),
    "what Markdown would eat": (
        r"/bot run --stage-list *A*, _b_, [c](d), e\*", stages("*A*", "_b_", "[c](d)", r"e\*"),
    ),
    "a switch and a list": (
        '/bot run --post-merge --stage-list "B300-PyTorch-1"',
        partial(post_merge=True, stage_list=("B300-PyTorch-1",)),
    ),
    "an extra stage": (
        '/bot run --extra-stage "DGX_B200-4_GPUs-AutoDeploy-1"',
        full(extra_stage=("DGX_B200-4_GPUs-AutoDeploy-1",)),
    ),
    "single quotes": ("/bot run --stage-list 'A, B c'", stages("A", "B c")),
    "curly quotes": ("/bot run --stage-list “A”, ‘B’, „C“", stages("A", "B", "C")),
    "a trailing comma": (
        "/bot run --stage-list A , B, --post-merge", partial(stage_list=("A", "B"), post_merge=True),
    ),
    "a list twice": ("/bot run --stage-list A,B --stage-list B,a", stages("A", "B", "a")),
    "a list over lines": ('/bot run --stage-list "A,\r\n  B\r\n\r\nC"\r\nThanks', stages("A", "B", "C")),
    "a zero-width space before a flag": (
        "/bot run --stage-list A\u200b--post-merge",
        partial(stage_list=("A",), post_merge=True),
    ),
    "a bare optional number": (
        "/bot run --add-multi-gpu-test --reuse-test", full(add_multi_gpu_test=True, reuse_test=True),
    ),
    "a bare list and a number": (
        "/bot run --gpu-type A30, H100_PCIe --reuse-test 3670",
        partial(gpu_type=("A30", "H100_PCIe"), reuse_test=3670),
    ),
    "debug": ("/bot run --debug --stage-list A", partial(debug=True, stage_list=("A",))),
    "a commit": (f"/bot run --commit {SHA.upper()}", full(commit=SHA)),
    "a link as reason": (
        '/bot skip --comment "see https://ci.example.com/job/a%2Fb/12/#tests; it passed"',
        skip("see https://ci.example.com/job/a%2Fb/12/#tests; it passed"),
    ),
    "a curly reason": ("/bot skip --comment “it’s only docs”", skip("it’s only docs")),
    "an apostrophe in single quotes": (
        "/bot skip --comment 'it's the users' guide'", skip("it's the users' guide"),
    ),
    "a bare reason": ("/bot skip --comment it's docs — see --foo\nThanks", skip("it's docs — see --foo")),
    "a bare reason and a commit": (
        f"/bot skip --comment docs only --commit {SHA}", skip("docs only", commit=SHA),
    ),
    "a flag inside a reason": ('/bot skip --comment "adds --commit"', skip("adds --commit")),
    "quotes inside a reason": ('/bot skip --comment "the "docs" job"', skip('the "docs" job')),
    "a reason over lines": ('/bot skip --comment "a "b"c\n/bot run failed"', skip('a "b"c\n/bot run failed')),
    "a Windows path": ('/bot skip --comment "only C:\\docs\\"', skip("only C:\\docs\\")),
    "a joined emoji": ("/bot skip --comment 👩\u200d💻 docs", skip("👩\u200d💻 docs")),
    "half a surrogate pair": ("/bot skip --comment \ud83d", skip("\ufffd")),
})
def test_commands(case):
    body, command = case
    assert parse(body, DEFAULT) == command


@pytest.mark.parametrize("words", ["", "help", "HELP me", "-h", "--help", "—help", "run --help", "skip -h"])
def test_help(words):
    assert parse(f"/bot {words}", DEFAULT) == Command(verb="help")
# fmt: on


def test_a_list_far_longer_than_real_ones_is_read_whole():
    names = [f"DGX_H100-4_GPUs-PyTorch-Others-{number}" for number in range(200)]
    assert parse(f"/bot run --stage-list {', '.join(names)}", DEFAULT) == stages(*names)
