"""Names, globs and `--failed`, and advice that never offers more than was asked."""

from hypothesis import given
from hypothesis import strategies as st

from bellpull.commands.flags import Flag, Rule
from bellpull.commands.grammar import Grammar
from bellpull.commands.parse import parse
from bellpull.commands.printing import format_command
from bellpull.commands.wildcards import matches, may_overlap
from tests.unit.parse.support import DEFAULT, cases, full, refusal, skip

SEVERAL = Grammar(pipelines=("lint", "Windows", "volume-a", "volume-b"))


@cases({
    "a glob": ("/bot run Volume-*, lint", full("volume-*", "lint")),
    "failed": ("/bot run --failed lint", full("lint").replace(only_failed=True)),
    "a named skip": ("/bot skip windows --comment down", skip("down").replace(pipelines=("Windows",))),
})  # fmt: skip
def test_names_are_read_and_printed_back(case):
    body, expected = case
    assert parse(body, SEVERAL) == expected
    assert parse(format_command(expected, "/bot"), SEVERAL) == expected


def test_a_repository_s_own_failed_flag_stays_its_own():
    assert parse("/bot run --failed", Grammar(run_flags=(Flag(name="failed"),))) == full(failed=True)


@cases({
    "no reason": (SEVERAL, "skip windows", "needs `--comment`", 'skip Windows --comment "TEXT"'),
    "a misspelt name": (SEVERAL, "skip widnows", "no pipeline `widnows`", 'skip Windows --comment "TEXT"'),
    "and some words": (SEVERAL, "skip widnows is down", "no pipeline", "skip Windows --comment is down"),
    "an unknown name": (SEVERAL, "skip macos", "no pipeline `macos`", None),
    "a name where there are none": (DEFAULT, "skip windows", "cannot leave out only `windows`", None),
    "a name comes last": (SEVERAL, 'skip --comment "down" windows', "pipelines before `--comment`", None),
    "a name in quotes": (SEVERAL, 'skip "windows"', "no pipeline", 'skip Windows --comment "TEXT"'),
    "a name in a remark": (SEVERAL, "skip only windows", "Name any pipelines first", None),
    "a remark": (DEFAULT, "skip only a typo", "must follow `--comment`", "skip --comment only a typo"),
    "two commands": (SEVERAL, "run lint --skip windows --comment x", "no flag", None),
    "and without dashes": (SEVERAL, "run lint skip windows --comment x", "command of its own", None),
    "all but one": (SEVERAL, "run !windows", "no pipeline", None),
    "an idle glob": (SEVERAL, "skip mac* --comment x", "No pipeline matches `mac*`", None),
    "a huge glob": (SEVERAL, "run " + "*" * 6000, "at most 5,000 characters", None),
    "a slip after a quote": (DEFAULT, 'run --stage-list "A, B"v', "do not enclose", None),
    "skip after run": (DEFAULT, 'run skip --comment "x"', "command of its own", 'skip --comment "x"'),
    "a dashed command": (SEVERAL, "run lint --reuse-pipeline", "command of its own", "reuse-pipeline lint"),
    "a flag cut short": (DEFAULT, "run --skip", "no flag `--skip`", "run --skip-test"),
    "only the negation is alike": (DEFAULT, "run --disable-cbts", "no flag `--disable-cbts`.", None),
})  # fmt: skip
def test_advice_keeps_to_what_was_asked(case):
    grammar, text, cause, fix = case
    error = refusal(f"/bot {text}", grammar)
    assert (cause in str(error), error.fix) == (True, fix and f"/bot {fix}")


@cases({
    "another name": (("A10-1",), (), False),
    "a guarded name, in any case": (("A10-1", "h100-post-merge-1"), (), True),
    "the pattern itself": (("*Post-Merge*",), (), True),
    "a wildcard that may select one": (("A10-*",), (), True),
    "a wildcard that selects no such stage": (("A10-*",), ("A10-1", "H100-Post-Merge"), False),
    "a wildcard that selects such a stage": (("*0-*",), ("A10-1", "H100-Post-Merge"), True),
})  # fmt: skip
def test_a_rule_for_some_values(case):
    value, stages, is_guarded = case
    assert Rule(values=("*Post-Merge*",)).applies_to(value, stages) is is_guarded


@given(st.text("ab*", max_size=4), st.text("ab*", max_size=4))
def test_two_patterns_overlap_exactly_if_some_name_matches_both(first, second):
    names = [format(n, "b")[1:].translate(str.maketrans("01", "ab")) for n in range(1, 2**9)]
    assert may_overlap(first, second) == any(matches(first, name) and matches(second, name) for name in names)
