"""A repository's own phrases for commands. The expected values are model-labelled."""

from bellpull.commands.aliases import Alias
from bellpull.commands.flags import Flag
from bellpull.commands.grammar import Grammar
from bellpull.commands.parse import parse
from tests.unit.parse.support import SHA, cases, full, refusal, skip

GRAMMAR = Grammar(
    run_flags=(Flag(name="os", value="list", choices=("Linux", "win")), Flag(name="quick")),
    pipelines=("unit", "api"),
    aliases=(
        Alias("jenkins test {name}", "run {name}"),
        Alias("Jenkins test all", "run"),
        Alias("jenkins test {name} on {os}", "run {name} --os {os}"),
        Alias("/bot retest", "run --failed"),
        Alias("ship it", "skip --comment trivial"),
    ),
)


@cases({
    "the phrase": ("jenkins test unit", full("unit")),
    "any case and spacing": ("  JENKINS\u00a0 Test\tUnit \r\n", full("unit")),
    "a full stop": ("jenkins test unit.", full("unit")),
    "a zero-width space": ("jenkins\u200b test unit", full("unit")),
    "among prose": ("Flaky again.\njenkins test api\nThanks", full("api")),
    "the more exact phrase": ("jenkins test all", full()),
    "words for a flag": ("jenkins test unit on linux,WIN", full("unit", os=("Linux", "win"))),
    "a glob": ("jenkins test u*", full("u*")),
    "the prefix with another word": ("/bot retest", full().replace(only_failed=True)),
    "a flag on the next line": (f"ship it\n--commit {SHA}", skip("trivial", commit=SHA)),
    "inside a reason": ('/bot skip --comment "not\nship it\nyet"', skip("not\nship it\nyet")),
    "two phrases with names": ("jenkins test unit\n\njenkins test api", full("unit", "api")),
    "part of a sentence": ("please jenkins test unit", None),
    "more words": ("jenkins test unit is broken", None),
    "a flag for a word": ("jenkins test --quick", None),
    "quoted": ("> jenkins test unit", None),
    "a lazy quote": ("> As you said\njenkins test unit", None),
    "in a code block": ("```\njenkins test unit\n```", None),
    "in a code span": ("`jenkins test unit`", None),
    "in an HTML comment": ("<!--\njenkins test unit\n-->", None),
})  # fmt: skip
def test_a_line_that_is_the_phrase_is_the_command(case):
    body, expected = case
    assert parse(body, GRAMMAR) == expected


@cases({
    "a wrong word": ("jenkins test untit", "no pipeline `untit`", "/bot run unit"),
    "two unlike phrases": ("jenkins test unit\njenkins test api on win", "more than one command", None),
    "a phrase and a command": ("jenkins test unit on win\n/bot kill", "more than one command", None),
    "a command and a phrase": ("/bot kill\n\nship it", "more than one command", None),
})  # fmt: skip
def test_mistakes(case):
    body, cause, fix = case
    error = refusal(body, GRAMMAR)
    assert (cause in str(error), error.fix) == (True, fix)
