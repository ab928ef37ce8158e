"""Mistyped commands, and the corrections that are offered. The expected values are model-labelled."""

from bellpull.commands.parse import parse
from tests.unit.parse.support import DEFAULT, SHA, cases, refusal


# fmt: off
@cases({
    "a mistyped command": ("/bot reuse-pipleline", "`reuse-pipeline`", "/bot reuse-pipeline"),
    "a command in two words": ("/bot reuse pipeline", "`reuse-pipeline`", "/bot reuse-pipeline"),
    "an abbreviated command": ("/bot reuse", "no command `reuse`", "/bot reuse-pipeline"),
    "an ambiguous abbreviation": ("/bot re", "`revoke`", None),
    "another bot's word": ("/bot stop", "`kill`", "/bot kill"),
    "no such command": ("/bot dance --post-merge", "no command `dance`", "/bot help"),
    "a full stop": ("/bot run.", "`run`", "/bot run"),
    "a command as a flag": ("/bot --kill", "without dashes", "/bot kill"),
    "a flag as a command": ("/bot skip-test", "`run --skip-test`", "/bot run --skip-test"),
    "a flag and no command": ("/bot --post-merge", "must come before", "/bot run --post-merge"),
    "no space before a flag": ("/bot run--post-merge", "space", "/bot run --post-merge"),
    "swapped words": (
        "/bot run --disable-fast-fail", "`--disable-fail-fast`", "/bot run --disable-fail-fast",
    ),
    "underscores": ("/bot run --stage_list=A\nThanks", "`--stage-list`", "/bot run --stage-list=A"),
    "spaces in a flag": ("/bot run --disable fail fast", "no flag", "/bot run --disable-fail-fast"),
    "one dash": ("/bot run -post-merge", "`--post-merge`", "/bot run --post-merge"),
    "one dash after a comma": (
        "/bot run --gpu-type A, -post-merge", "Write", "/bot run --gpu-type A, --post-merge",
    ),
    "a space after the dashes": ("/bot run -- post-merge", "`--post-merge`", "/bot run --post-merge"),
    "an abbreviated flag": ("/bot run --stage A", "`--stage-list`", "/bot run --stage-list A"),
    "an ambiguous flag": ("/bot run --disable", "`--disable-reuse-test`", None),
    "a negation": ("/bot run --no-reuse-test", "no flag", "/bot run --disable-reuse-test"),
    "never the opposite": ("/bot run --enable-fail-fast", "no flag", None),
    "a reason that would be lost": ('/bot run --skip "waived tests"', "`--skip`", None),
    "another command's flag": ("/bot run --comment docs", "flag of `skip`", None),
    "several mistakes": ("/bot rnu --post-merg --gpu-typ A", "`run`", "/bot run --post-merge --gpu-type A"),
    "a mistake before a long value": (
        '/bot rnu --gpu-type "A,\nB"\nThanks', "`run`", '/bot run --gpu-type "A,\nB"',
    ),
    "no reason": ("/bot skip", "`--comment`", '/bot skip --comment "TEXT"'),
    "an empty reason": ('/bot skip --comment " "', "needs a value", None),
    "a reason without its flag": ("/bot skip it's docs", "must follow", "/bot skip --comment it's docs"),
    "no list": ("/bot run --stage-list --post-merge", "needs a value", None),
    "only a comma": ("/bot run --stage-list ,", "needs a value", None),
    "a list on the next line": ("/bot run --stage-list\nA", "needs a value", None),
    "a list without commas": (
        "/bot run --gpu-type A10 A30 H100", "commas", "/bot run --gpu-type A10, A30, H100",
    ),
    "a switch set to true": ("/bot run --post-merge=true", "takes no value", "/bot run --post-merge"),
    "a switch set to false": ("/bot run --post-merge=false", "takes no value", None),
    "a hash before a number": ("/bot run --reuse-test #12", "needs a number", "/bot run --reuse-test 12"),
    "two numbers": ("/bot run --reuse-test --reuse-test 1", "twice", None),
    "a short commit": ("/bot run --commit c3f70f0", "full 40-character", None),
    "a choice's case": (
        "/bot run --test-backend PyTorch,cpp", "pytorch, cpp", '/bot run --test-backend "pytorch, cpp"',
    ),
    "an unclosed quote": ('/bot run --gpu-type "A, B', "never closed", '/bot run --gpu-type "A, B"'),
    "unclosed before a flag": (
        '/bot run --gpu-type "A --post-merge', "never closed", '/bot run --gpu-type "A" --post-merge',
    ),
    "unclosed before a value": (
        '/bot run --gpu-type "A --extra-stage "B"',
        "never closed", '/bot run --gpu-type "A" --extra-stage "B"',
    ),
    "unclosed over lines": ('/bot run --gpu-type "A,\nB', "never closed", None),
    "unclosed above quoted prose": (
        '/bot skip --comment "docs\n\nIt is "safe"', "never closed", '/bot skip --comment "docs"',
    ),
    "mismatched quotes": ("/bot run --gpu-type \"A'", "never closed", '/bot run --gpu-type "A"'),
    "an unopened quote": ('/bot run --gpu-type A, B"', "never opened", '/bot run --gpu-type "A, B"'),
    "text after the quote": (
        '/bot skip --comment "docs" only', "whole value", '/bot skip --comment "docs only"',
    ),
    "a flag against the quote": ('/bot run --gpu-type "A"--post-merge', "whole value", None),
    "a courtesy": ("/bot run again, please!", "line of its own", "/bot run"),
    "a word that may matter": ("/bot run A10", "not a flag", None),
    "a backslash above a blank line": ("/bot run \\\n\n--post-merge", "directly below", None),
    "prose after a backslash": ("/bot run \\\nIt was flaky", "not a flag", None),
    "prose that begins with a flag": ("/bot run\n--post-merge is not needed", "not a flag", None),
    "an unknown flag on the next line": ("/bot run\n--quickly", "no flag", None),
    "a mistyped flag on the next line": (
        f"/bot skip --comment x\n—comit {SHA}\nThanks", "`--commit`",
        f"/bot skip --comment x\n--commit {SHA}",
    ),
    "a mistyped flag below a continued reason": (
        f"/bot skip --comment x \\\n--comit {SHA}", "`--commit`", f"/bot skip --comment x \\\n--commit {SHA}",
    ),
    "one dash on the next line": (
        f"/bot skip --comment x\n-commit {SHA}", "Write", f"/bot skip --comment x\n--commit {SHA}",
    ),
    "a backslash above a hidden remark": ("/bot rnu \\\n<!-- a\nb -->", "`run`", "/bot run"),
    "a mistake above a flag": ("/bot rnu\n--post-merge", "`run`", "/bot run\n--post-merge"),
    "two commands": ("/bot kill\n/bot run", "more than one", None),
    "two, indented": ("    /bot kill\n    /bot run", "more than one", None),
    "two on a line": ("/bot kill /bot run", "more than one", None),
    "two, the first mistyped": ("/bot kil\n\n/bot run", "more than one", None),
    "no slash": ("bot run", "starts with `/bot`", "/bot run"),
    "two slashes": ("//bot run", "starts with `/bot`", "/bot run"),
    "a backslash": ("\\bot kill", "starts with", "/bot kill"),
    "a space after the slash": ("/ bot run", "starts with", "/bot run"),
    "no space": ("/botrun", "and a space", "/bot run"),
    "a colon": ("/bot: run", "and a space", "/bot run"),
    "no slash, and a mistyped flag": ("Bot run --post-merg", "starts with", "/bot run --post-merge"),
    "debug alone": ("/bot run --debug", "`--stage-list`", None),
    "debug of two stages": ("/bot run --debug --stage-list A,B", "exactly one", None),
    "debug of a wildcard": ("/bot run --debug --stage-list A*", "exactly one", None),
    "only and none": ("/bot run --only-multi-gpu-test --disable-multi-gpu-test", "contradicts", None),
    "add and none": ("/bot run --disable-multi-gpu-test --add-multi-gpu-test", "contradicts", None),
    "reuse and none": ("/bot run --reuse-test 1 --disable-reuse-test", "contradicts", None),
    "a long list": ("/bot run --gpu-type " + "A," * 4001, "8,000", None),
    "long lists joined": ("/bot run --gpu-type " + "A" * 5000 + " --gpu-type " + "B" * 5000, "8,000", None),
    "a long reason": ("/bot skip --comment " + "a" * 1001, "1,000", None),
    "many arguments": ("/bot run" + " --post-merge" * 201, "200", None),
    "deep nesting": ("- " * 30 + "a\n\n/bot run", "too intricate", None),
    "endless prose": ("a\n\n" * 5000 + "/bot run", "too intricate", None),
})
def test_mistakes_name_the_cause_and_offer_only_what_was_meant(case):
    body, cause, fix = case
    error = refusal(body)
    assert cause in error.wording("`{}`".format)
    assert len(error.wording(str)) < 200
    assert error.fix == fix
    assert fix is None or parse(fix, DEFAULT)
# fmt: on
