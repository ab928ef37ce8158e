"""Where a line stands decides as much as what it says, and an excerpt keeps to its limits."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bellpull.config import Repo
from bellpull.rules.excerpts import Excerpt, Excerpter
from bellpull.rules.logs.patterns import RULES

ERROR = "a.c:3:1: error: expected ';'"
EXIT = "ERROR: script returned exit code 1"
ENDLESS_PATTERN, ENDLESS_TEXT = r"(a|aa)+$", "a" * 200 + "!"


def excerpter(**patterns):
    return Excerpter(Repo.model_construct(**patterns), str)


def of_log(*lines, **patterns):
    return excerpter(**patterns).of_log("\n".join(lines))


def chatter(count, word="step"):
    return "\n".join(f"{word} {number} is done" for number in range(count))


CAUSES = {
    "nothing like an error": ([chatter(99), "the last word", EXIT], "the last word"),
    "a command that printed nothing": ([chatter(9), "+ test -f out.bin", EXIT], "+ test -f out.bin"),
    "an unknown tool under make": (["3 files differ", "make: *** [check] Error 1", EXIT], "3 files differ"),
    "a stamp with one space": (["03:04:05 + make", f"03:04:06 {ERROR}"], ERROR),
    "a diff that looks like a command": (
        ["1) first", "Failed asserting that a.", "+ b", "2) second", "Failed asserting that c.", EXIT],
        "Failed asserting that a.",
    ),
    "an unknown tool's report": (
        ["the check of shapes failed", "    3 is not 4", chatter(20), "the upload failed", EXIT],
        "the check of shapes failed",
    ),
    "only Jenkins's verdict": (["[Pipeline] sh", EXIT, "Finished: FAILURE"], EXIT),
    "far above the end": ([ERROR, chatter(5000), EXIT], ERROR),
    "the first of many": ([ERROR, *(f"b.c:{n}:1: error: no type {n}" for n in range(99)), EXIT], ERROR),
    "an error in an earlier command": (["+ ./probe", ERROR, "+ git push", "fatal: no", EXIT], "fatal: no"),
    "an error in a step that passed": (
        [ERROR, 'The command "probe" exited with 0.', "3 files differ", 'The command "cmp" exited with 1.'],
        "3 files differ",
    ),
    "a failed pull, and then a failed post": (
        [
            "+ docker pull ci:9",
            "Error response from daemon: manifest unknown",
            "[Pipeline] { (Declarative: Post Actions)",
            "Error when executing always post condition:",
            "org.jenkinsci.plugins.workflow.steps.MissingContextVariableException: Required context class"
            " hudson.FilePath is missing",
            "[Pipeline] End of Pipeline",
            EXIT,
        ],
        "Error response from daemon: manifest unknown",
    ),
    "post actions that fail after stages that passed": (
        ["+ make", "done", "[Pipeline] { (Declarative: Post Actions)", "+ ./upload", ERROR],
        ERROR,
    ),
    "an error after a freestyle step failed": (
        ["fatal: no", "Build step 'Execute shell' marked build as failure", "+ ./report", ERROR],
        "fatal: no",
    ),
    "the pipeline's own error": (
        [
            "+ make",
            chatter(9),
            'Stage "Test" skipped due to earlier failure(s)',
            "[Pipeline] End of Pipeline",
            "ERROR: the wheel is too large",
        ],
        "ERROR: the wheel is too large",
    ),
    "a hung step": (
        [
            "error: the cache is cold",
            chatter(50),
            "tests/test_nccl.py::test_all_reduce",
            "Cancelling nested steps due to timeout",
            "Sending interrupt signal to process",
            "Terminated",
            "script returned exit code 143",
        ],
        "tests/test_nccl.py::test_all_reduce",
    ),
    "interleaved branches": (
        [
            "[Pipeline] [arm] { (Branch: arm)",
            "[Pipeline] [x86] { (Branch: x86)",
            "[arm] Traceback (most recent call last):",
            f"[x86] {ERROR}",
            '[arm]   File "a.py", line 1, in <module>',
            "[x86] going on",
            "[arm] KeyError: 'arch'",
            "[arm] Failed in branch arm",
        ],
        "KeyError: 'arch'",
    ),
}


@pytest.mark.parametrize(("lines", "cause"), CAUSES.values(), ids=CAUSES)
def test_the_cause(lines, cause):
    excerpt = of_log(*lines)
    assert excerpt.cause == cause
    assert cause in excerpt.text
    assert cause in excerpt.error_lines


@pytest.mark.parametrize(
    "stamp", ["[2026-01-02T03:04:05.678Z] ", "03:04:05  ", "#7 12.34 ", "\x1b[8mha:AAAA\x1b[0m"]
)
def test_stamps_change_nothing(stamp):
    lines = ["+ make", ERROR, "    int x", "make: *** [all] Error 1"]
    assert of_log(*(stamp + line for line in lines)) == of_log(*lines)


def test_a_tools_own_time_is_shown_but_is_no_part_of_the_cause():
    excerpt = of_log("[10:00:01] Error: no entry point")
    assert (excerpt.text, excerpt.cause) == ("[10:00:01] Error: no entry point", "Error: no entry point")


def test_windows_are_in_order_and_parted_by_a_marker():
    lines = of_log(ERROR, chatter(200), "the last word", EXIT).text.split("\n")
    assert lines.index(ERROR) < lines.index("…") < lines.index("the last word")


def test_progress_bars_and_repeats_leave_room_for_the_rest():
    bar = "\r".join(f"{percent}% [=>   ]" for percent in range(100))
    text = of_log("fetching the model", bar, *["waiting"] * 99, EXIT).text
    assert "fetching the model" in text
    assert text.count("waiting") == 1


def test_a_test_that_is_named_when_it_has_ended_is_shown_with_the_output_above():
    output = [f"the value of {name} differs" for name in "abcdefgh"]
    text = of_log(chatter(50), *output, "FAIL sums", chatter(200), EXIT).text
    assert "\n".join([*output, "FAIL sums"]) in text


def failed_tests(*names):
    return [f"--- FAIL: {name} (0.00s)\n    {name}_test.go:9: {name} is wrong" for name in names]


def test_the_same_failure_has_the_same_error_lines_whatever_is_around_it():
    first = of_log(chatter(3), *failed_tests("A"), "FAIL", EXIT)
    second = of_log("WARNING: slow", chatter(500), *failed_tests("A"), chatter(70, "job"), "FAIL", EXIT)
    assert first.error_lines == second.error_lines


def test_a_further_failure_adds_error_lines_even_if_there_is_no_room_to_show_it():
    known = [f"Known{letter}" for letter in "ABCDEFGHIJKLMNOPQRSTUVWXYZ"]
    before = of_log(*failed_tests(*known), chatter(50))
    after = of_log(*failed_tests(*known, "New"), chatter(50))
    assert "New" not in after.text
    assert set(before.error_lines) < set(after.error_lines)


def test_a_tagged_place_is_fatal_only_if_it_is_a_compilers():
    compiler, surefire = "/ws/A.scala:3:7: not found: value run", "SumTest.adds:9 expected 4"
    assert of_log(f"[error] {compiler}", f"[ERROR]   {surefire}").fatal_lines == (compiler,)


def test_each_failed_branch_adds_its_error_lines_and_a_passed_one_does_not():
    starts = [f"[Pipeline] [{name}] {{ (Branch: {name})" for name in "abc"]
    output = [f"[{name}] fatal: no {name}" for name in "abc"]
    excerpt = of_log(*starts, *output, "[a] Failed in branch a", "[c] Failed in branch c")
    assert excerpt.error_lines == ("fatal: no a", "fatal: no c")


def test_the_repositorys_patterns_win():
    lines = ["GATE closed", chatter(300), "+ make", ERROR, "fatal: no", EXIT]
    assert of_log(*lines).cause == ERROR
    assert of_log(*lines, error_patterns=("^GATE",)).cause == "GATE closed"
    quietened = of_log(*lines, noise_patterns=(r"^a\.c",))
    assert (quietened.cause, quietened.error_lines) == ("fatal: no", ("fatal: no",))
    assert of_log("GPU fell off", chatter(99), infrastructure=("fell off$",)).cause == "GPU fell off"


def test_a_pattern_is_matched_against_one_line_at_a_time():
    assert of_log("one", "two", "GATE", "four", error_patterns=("[^!]*GATE",)).cause == "GATE"


def test_a_pattern_that_runs_out_of_time_matches_nothing():
    assert of_log(ENDLESS_TEXT, ERROR, error_patterns=(ENDLESS_PATTERN,)).cause == ERROR


MESSAGES = {
    "plain words": ("the sum is off\nby one", "the sum is off"),
    "times as values": ("10:00:00 != 10:00:01", "10:00:00 != 10:00:01"),
    "lists as values": ("[1, 2] != [1, 3]", "[1, 2] != [1, 3]"),
    "a long listing first": ("def test():\n" + chatter(40) + "\nE   KeyError: 'a'", "KeyError: 'a'"),
    "a place, and then the message": ("thread 'a' panicked at a.rs:1:2:\nno GPU", "no GPU"),
}


@pytest.mark.parametrize(("message", "cause"), MESSAGES.values(), ids=MESSAGES)
def test_the_cause_in_a_tests_message(message, cause):
    excerpt = excerpter().of_test(message)
    assert excerpt.cause.endswith(cause)
    assert cause in excerpt.text


@pytest.mark.parametrize("text", ["", " \n\r\n", "\x1b[0m"])
def test_an_empty_text_has_an_empty_excerpt(text):
    assert excerpter().of_log(text) == excerpter().of_test(text) == Excerpt("", "", ())


PIECES = [line for lines, _ in CAUSES.values() for line in lines if len(line) < 200]
PIECES += ["é" * 900, "error: " + "😀" * 900, "a\u2028b\x85c\x0cd", "\ud800", "Failures:", "[ERROR]", "noise"]


@given(st.lists(st.sampled_from(PIECES) | st.text(), max_size=80))
def test_any_text_keeps_to_the_limits(lines):
    chooser, text = excerpter(noise_patterns=("noise",)), "\n".join(lines)
    for excerpt, most_lines, most_bytes in (
        (chooser.of_log(text), 30, 3000),
        (chooser.of_test(text), 8, 700),
    ):
        assert len(excerpt.text.splitlines()) <= most_lines
        assert len(excerpt.text.encode()) <= most_bytes
        assert len(excerpt.cause.encode()) <= 300
        assert len(excerpt.cause.splitlines()) <= 1
        assert "noise" not in excerpt.cause


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.name)
def test_a_rule_has_the_form_that_the_search_relies_on(rule):
    assert re.compile(rule.starts).groups == 0
    assert rule.phrases == rule.phrases.lower()
    assert not any(pattern[0] in "([.^" for pattern in rule.contains)


@pytest.mark.parametrize("prefix", ["", "[arm] ", "    ", "03:04:05 [INFO] "])
def test_an_anchored_pattern_looks_past_a_lines_tags(prefix):
    assert "GATE closed" in of_log(f"{prefix}GATE closed", ERROR, error_patterns=["^GATE"]).cause


@pytest.mark.parametrize(
    ("line", "expected"),
    [("GPU lost", True), ("[2026-01-02T03:04:05.678Z] GPU lost", True), ("GPU lost in telemetry", False)],
)
def test_infrastructure_is_matched_without_stamps_and_not_in_noise(line, expected):
    reader, log = excerpter(infrastructure=["^GPU lost"], noise_patterns=["telemetry"]), f"{line}\n{ERROR}"
    assert reader.is_infrastructure(log, Excerpt("", ERROR, ())) is expected
