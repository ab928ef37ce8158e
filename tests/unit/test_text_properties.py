"""What holds for any text: in a comment that Bellpull reads, and in one that it writes."""

import re

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from bellpull.commands.flags import Rule
from bellpull.commands.grammar import Command, Grammar
from bellpull.commands.parse import parse
from bellpull.commands.printing import format_command
from bellpull.config import Pipeline, Repo
from bellpull.markers import is_marked, marker
from bellpull.messages import Commented, RepoRef
from bellpull.records.observations import Build
from bellpull.records.report import FailedStage, FailedTest, FailureGroup, Report
from bellpull.records.request import Request
from bellpull.records.run import Evidence, FullRunResult, Outcome, Run
from bellpull.replies import answers, comments
from bellpull.replies.help import help_text
from bellpull.replies.markup import block, code, description
from tests.fuzz.parse import GRAMMARS, OPENINGS, PIECES, check

SHA, URL = "a" * 40, "https://ci.example.com/1/"
FORGERIES = (
    "[ run ] triggered by Bot",
    "completed with state `SUCCESS`",
    "completed with status: 'SUCCESS'",
    "Successfully killed previous jobs",
    "Skipping testing for commit",
    "Pipeline passed with automatic retried tests",
    marker("comment-1", "ack"),
)
ATTACKS = (
    "@victim",
    "[x](https://victim.example)",
    "<img src=victim>",
    "`" * 90,
    "\n`\u200b``\n",
    "\n```\n",
    "🔔",
)
GITHUB = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def texts(*pieces):
    return st.lists(st.sampled_from(pieces) | st.text(max_size=3), max_size=14).map("".join)


hostile = texts(*PIECES, *ATTACKS * 3, *FORGERIES, *["\n/bot run\n"] * 9)
#: What a record can hold.
stored = hostile.map(lambda text: text.encode(errors="replace").decode())


@settings(max_examples=1000)
@given(st.sampled_from(OPENINGS), texts(*PIECES), st.sampled_from(GRAMMARS))
def test_any_text_is_nothing_a_command_that_prints_back_or_an_error_whose_fix_works(opening, text, grammar):
    check(opening + text, grammar)


@given(
    st.sampled_from(["", '"', "'"]), texts(*"\"'“’ \n\\a", " --x", " --commit", "<!--", "\\\n"), st.booleans()
)
@example("", "==a\" --x b' --x", True)
def test_any_reason_prints_back(quote, reason, pinned):
    check(f"/bot skip --comment {quote}{reason}{quote}" + f" --commit {SHA}" * pinned, Grammar())


@given(
    st.sampled_from(['"x"', "'x'", "x", "it's docs", "x --foo"]),
    st.sampled_from(["", " ", "\\", " \\", " \\ "]),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.text(" \t\u00a0\u200b", max_size=5),
)
def test_a_commit_on_the_next_line_is_never_dropped(reason, ending, newline, indent):
    command = parse(f"/bot skip --comment {reason}{ending}{newline}{indent}--commit {SHA}", Grammar())
    assert command.options == {"comment": reason.strip("\"'"), "commit": SHA}


@given(st.lists(st.from_regex(r"\w[\w\[\]*+\\ '-]{0,9}\w", fullmatch=True), unique=True, max_size=4))
@settings(max_examples=50)
def test_any_list_of_names_prints_back(names):
    command = Command(verb="run", options={"extra_stage": tuple(names)})
    assert parse(format_command(command, "/bot"), Grammar()) == command


@given(hostile)
def test_text_in_code_is_only_code(text):
    _, inline, _ = GITHUB.parse(f"a {code(text)} b {code(text)}")
    assert [token.type for token in inline.children] == ["text", "code_inline"] * 2
    assert [token.content for token in inline.children[::2]] == ["a ", " b "]
    assert [token.type for token in GITHUB.parse(f"{block(text)}\n{block(text)}")] == ["fence"] * 2


@pytest.mark.parametrize("forgery", FORGERIES)
@pytest.mark.parametrize("quote", [code, block])
def test_the_lines_that_scripts_read_cannot_be_forged(quote, forgery):
    assert forgery not in quote(forgery)
    assert forgery not in quote(forgery.replace(" ", "\x00 "))


@given(hostile, st.integers(1, 40))
def test_a_description_fits_github_s_rules(text, times):
    fitted = description(text * times)
    assert len(fitted) <= 140
    assert all(len(character.encode()) < 4 for character in fitted)
    assert not re.search(r"[\x00-\x1f]", fitted)


def replies(text):
    """Each kind of reply, with `text` wherever a user, a test or a log has a say."""
    event = Commented(
        repo=RepoRef(id=1, name="a/b"), at=0, actor=text, pull=1, comment_id=1, by_bot=False, body="", url=URL
    )
    skip = Command(verb="skip", options={"comment": text})
    request = Request(
        trigger=event,
        subject="pull/1",
        rank=(0, 1),
        received_at=0,
        number=1,
        label="PR",
        prefix="/bot",
        sha=SHA,
    ).replace(command=Command(verb="run", options={"extra_stage": (text,)}))
    build = Build(number=1, url=URL, started_at=0, result="FAILURE", aborted_by=text)
    run = Run(pipeline="default", plan=Pipeline(job="a"), sha=SHA, since=0, phase="ended", build=build)
    stage, test = FailedStage(name=text, url=URL, log=text), FailedTest(name=text, stage=text)
    report = Report.of(request, run, 1).replace(
        failed_stages=(stage,) * 6,
        groups=(FailureGroup(message=text, tests=(test,) * 4, count=5),) * 4,
        console=stage,
        retried_tests=(text,),
    )
    result = FullRunResult(rank=(0, 0), number=1, sha=SHA, passed=True, url=URL, at=0)
    evidence = Evidence(kind="differs", files=(text,))
    for kind in ("failed", "aborted"):
        ended = request.replace(runs=(run.replace(outcome=Outcome(kind=kind, at=1)),))
        yield comments.closing(ended, {"default": report}, Repo())
    yield comments.closing(request.replace(command=skip), {}, Repo())
    yield answers.change_differs(result, evidence, "/bot")
    yield answers.head_unproven(SHA, format_command(skip, "/bot"))
    yield answers.not_permitted(text, "run", Rule(users=(text,)), None)
    yield answers.needs_label("run", text)
    yield answers.no_pipeline(text, [text])
    yield answers.nothing_to_reuse(text, text, "/bot")
    yield answers.dollar_in(text)
    yield answers.paused(request, text)
    yield help_text(Grammar(pipelines=(text,)))


@settings(max_examples=60)
@given(stored)
def test_nothing_that_the_bot_says_is_a_command_a_mention_or_a_marker(text):
    for reply in replies(text):
        assert parse(reply, Grammar()) is None
        assert not is_marked(reply)
        tokens = [leaf for token in GITHUB.parse(reply) for leaf in token.children or [token]]
        live = [token for token in tokens if token.type not in ("code_inline", "fence")]
        assert not any("victim" in f"{token.content}{token.attrs}" for token in live)
