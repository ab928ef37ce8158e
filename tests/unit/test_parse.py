"""Comments as people type them. The expected values are model-labelled."""

import pytest

from bellpull.commands.errors import CommandError
from bellpull.commands.flags import FLAG_SETS, Flag
from bellpull.commands.grammar import Command, Grammar
from bellpull.commands.parse import parse
from bellpull.replies.help import help_text

SHA = "c3f70f0a" * 5
DEFAULT = Grammar()
OWN = Grammar(
    prefix="!ci",
    run_flags=(
        *FLAG_SETS["basic"],
        Flag(name="quick", partial=True),
        Flag(name="suite", value="list", choices=("smoke", "nightly"), partial=("smoke",)),
        Flag(name="note", value="text"),
        Flag(name="level", value="text", choices=("low", "high")),
        Flag(name="shards", value="number", partial=("1",)),
        Flag(name="repeat", value="optional-number"),
    ),
    stages=("Lint", "Build Docs", "A10-PyTorch-1", "A10-PyTorch-2", "H100-CPP-[Post-Merge]"),
    pipelines=("linux", "Windows", "docs"),
)


def cases(table):
    return pytest.mark.parametrize("case", table.values(), ids=table.keys())


def full(*pipelines, **options):
    return Command(verb="run", options=options, pipelines=pipelines)


def partial(**options):
    return full(**options).replace(partial=True)


def stages(*names):
    return partial(stage_list=names)


def skip(reason, **options):
    return Command(verb="skip", options={"comment": reason, **options})


def refusal(body, grammar=DEFAULT):
    with pytest.raises(CommandError) as caught:
        parse(body, grammar)
    return caught.value


# fmt: off
@cases({
    "alone": "/bot run",
    "CRLF and capitals": "Thanks!\r\n/Bot Run\r\n",
    "bare CR": "Thanks!\r/BOT RUN",
    "four spaces before": "    /bot run",
    "blank lines and a tab before": "\n\n\t/bot run",
    "tabs": "/bot\trun\t",
    "non-breaking spaces": "\u00a0/bot\u00a0run\u202f",
    "ideographic space": "/bot\u3000run",
    "stray zero-width spaces": "\ufeff/bot \u200br\u200bun\u200b",
    "only a zero-width space between": "/bot\u200brun",
    "direction marks": "\u200e/bot run\u200f",
    "below a line of non-breaking space": "Hi\n\n\u00a0\n/bot run",
    "amid prose": "Rebased.\n/bot run\nThanks, all",
    "indented in a paragraph": "Rebased.\n      /bot run",
    "below a list": "- one\n- two\n/bot run",
    "inside a list item": "1. Rebased\n\n   /bot run",
    "below a table": "| a | b |\n|---|---|\n| 1 | 2 |\n\n/bot run",
    "below a heading": "## Again\n/bot run",
    "below an image": '<img width="9" alt="a" src="b.png">\n/bot run',
    "below a fence": "```\n/bot kill\n```\n/bot run",
    "below a tilde fence": "~~~sh\n/bot kill\n~~~\n/bot run",
    "below a quote": "> /bot kill\n\n/bot run",
    "below a deep quote": ">" * 50 + " old\n\n/bot run",
    "below nested details": "<details><details>\n\n/bot kill\n\n</details></details>\n/bot run",
    "below an HTML comment": "<!--\n/bot kill\n-->\n/bot run",
    "below tags named in code": "Use `<details>` or `<!--`.\n/bot run",
    "below an escaped tag": "Use \\<details>.\n/bot run",
    "below a tag in a fence": "```\n<details>\n```\n/bot run",
    "below a tag in a quote": "> <details>\n\n/bot run",
    "below a lone backtick": "It`s fixed\n/bot run",
    "below an unclosed comment inside a line": "The arrow <!-- is text\n/bot run",
    "below pasted help": help_text(DEFAULT) + "\n\n/bot run",
    "below a long fenced log": "```\n" + "error\n" * 9000 + "```\n/bot run",
    "below fenced mail": "```\nFrom: a\nDate: b\n```\n/bot run",
    "above a long bare log": "Again:\n/bot run\n\n" + "error\n" * 9000,
    "above a signature": "/bot run\n-- \nDana",
    "above a quoted mail": "/bot run\r\n\r\nOn Mon, Sam <s@example.com> wrote:\r\n> /bot kill\r\n",
    "above Outlook's mail": "/bot run\n\n________\nFrom: Sam\nSent: Monday\n\n/bot kill",
    "above a flag in the next paragraph": "/bot run\n\n--post-merge is not needed",
    "above a flag in a sentence": "/bot run\nNo need for\n--post-merge",
    "above a rule": "/bot run\n---\n--post-merge",
    "above a list": "/bot run\n- debug output is attached\n- commit two is new",
    "above a name after two hyphens": "/bot run\n--Dana",
    "above a name after a dash": "/bot run\n—Doug",
    "above prose after a dash": "/bot run\n—only the docs changed",
    "above a vote": "/bot run\n-1 for the rename",
    "above a hidden flag": "/bot run <!--\n--post-merge\n-->",
    "with a hidden remark": "/bot run <!-- again -->",
})
def test_these_are_a_plain_run(case):
    assert parse(case, DEFAULT) == full()


@cases({
    "nothing": "",
    "prose": "Looks good.",
    "inside a sentence": "Please /bot run this",
    "a code span": "Would you try `/bot run` once more?",
    "only a code span": "`/bot run`",
    "a span over lines": "Try ``\n/bot run\n`` later",
    "a span below a non-breaking space": "\u00a0\nTry `\n/bot run`\nlater",
    "a fence": "```\n/bot run\n```",
    "a tilde fence": "~~~\n/bot run\n~~~",
    "an unclosed fence": "```\n/bot run",
    "a fence in a fence": "````\n```\n/bot run\n```\n````",
    "a fence that a zero-width space keeps open": "```\n\u200b```\n/bot run\n```",
    "a fence in a list": "- try\n  ```\n  /bot run\n  ```",
    "indented code": "Try:\n\n    /bot run",
    "indented code at the top": "    $ cat notes\n    /bot run",
    "a quote": "> /bot run\n\nWhy?",
    "a quote's lazy line": "> Sam wrote\n/bot run",
    "a mail reply": "Done.\n\nOn Mon, Sam wrote:\n\n> /bot run\n>\n> —\n> Reply to this email directly",
    "an original message": "Done.\n\n-----Original Message-----\n/bot run",
    "an Outlook reply": "Done.\n\n*From:* Sam\n*Sent:* Monday\n*To:* acme/engine\n\n/bot skip --comment x",
    "an HTML comment": "<!--\n/bot run\n-->",
    "an HTML comment inside a line": "Hi <!-- later:\n/bot run\n-->",
    "an unclosed HTML comment": "<!-- template\n\n/bot run",
    "details": "<details><summary>Help</summary>\n\n/bot run\n\n</details>",
    "details in capitals": "<DETAILS open>\n/bot run\n</DETAILS>",
    "outer details": "<details>\n<details>\n\nx\n\n</details>\n\n/bot run\n\n</details>",
    "unclosed details": "<details>\n\n/bot run",
    "details closed only in code": "<details>\n\n`</details>`\n\n/bot run",
    "pre": "<pre>\n/bot run\n</pre>",
    "an HTML quote": "<blockquote>\n\n/bot run\n\n</blockquote>",
    "a link's hidden title": "[//]: # (later\n/bot run\n)",
    "an attribute": '<img alt="\n/bot run\n">',
    "a list item": "- /bot run",
    "a table cell": "| Command |\n|---|\n| /bot run |",
    "a heading": "# /bot run",
    "pasted help": help_text(DEFAULT),
    "a longer word": "/bottle run",
    "a path": "/bot/run.py is broken",
    "a remark on a run": "bot run failed again",
    "a remark on the help": "bot help is out of date",
    "a near miss amid prose": "I typed\nbot run\nby mistake",
    "a C++ comment": "//bottom of the file",
})
def test_these_hold_no_command(case):
    assert parse(case, DEFAULT) is None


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


@cases({
    "its prefix": ("!CI run", full()),
    "not the default prefix": ("/bot run", None),
    "a switch": ("!ci run --quick", partial(quick=True)),
    "a full value": ("!ci run --suite nightly", full(suite=("nightly",))),
    "a partial value": ("!ci run --suite nightly, smoke", partial(suite=("nightly", "smoke"))),
    "a text up to a flag": ("!ci run --note it's Sam's --repeat", full(note="it's Sam's", repeat=True)),
    "a text choice": ("!ci run --level=low", full(level="low")),
    "numbers": ("!ci run --shards 0 --repeat='3'", full(shards=0, repeat=3)),
    "a partial number": ("!ci run --shards 1", partial(shards=1)),
    "known stages": ('!ci run --stage-list Lint, "Build Docs"', stages("Lint", "Build Docs")),
    "wildcards": (
        "!ci run --stage-list A10*, *[Post-Merge], *-*-2", stages("A10*", "*[Post-Merge]", "*-*-2"),
    ),
    "pipelines": ("!ci run WINDOWS, docs linux,docs", full("Windows", "docs", "linux")),
    "a pipeline after a flag": ("!ci run --repeat docs", full("docs", repeat=True)),
    "killing one": ("!ci kill docs", Command(verb="kill", pipelines=("docs",))),
})
def test_a_repository_s_own_commands(case):
    body, command = case
    assert parse(body, OWN) == command


@cases({
    "no prefix": ("ci run docs", "`!ci`", "!ci run docs"),
    "a dropped flag": ("!ci run --gpu-type A10", "no flag `--gpu-type`", None),
    "a number in words": ("!ci run --shards two", "needs a number", None),
    "no number": ("!ci run --shards", "`--shards N`", None),
    "a near choice": ("!ci run --level hihg", "low, high", '!ci run --level "high"'),
    "a stage's case": ("!ci run --stage-list lint", "`Lint`", '!ci run --stage-list "Lint"'),
    "two near stages": (
        "!ci run --extra-stage Lnit, A10-Pytorch-2",
        "no stage `Lnit`", '!ci run --extra-stage "Lint, A10-PyTorch-2"',
    ),
    "the start of several": ("!ci run --stage-list A10", "`A10-PyTorch-2`", '!ci run --stage-list "A10*"'),
    "equally near stages": ("!ci run --stage-list A10-PyTorch-3", "`A10-PyTorch-1` or `A10-PyTorch-2`", None),
    "nearest to one that is listed": ("!ci run --stage-list Lint, Lint2", "`Lint2`", None),
    "a stage like no other": ("!ci run --stage-list lint, zzz", "no stage", None),
    "an idle wildcard": ("!ci run --stage-list A11-PyTorch-1*", "no stage", None),
    "a wildcard whose ends overlap": ("!ci run --stage-list Lin*int", "no stage", None),
    "brackets are no class": ("!ci run --stage-list A10-PyTorch-[12]*", "no stage", None),
    "many wildcards": ("!ci run --stage-list " + ",".join(f"{n}*" for n in range(201)), "at most 200", None),
    "a stage without its flag": ("!ci run Lint", "`--stage-list`", "!ci run --stage-list Lint"),
    "a near pipeline": ("!ci run docs,linxu --quick", "no pipeline `linxu`", "!ci run docs,linux --quick"),
    "no such pipeline": ("!ci run mac", "`linux` or `Windows` or `docs`", None),
    "a pipeline where none goes": ("!ci reuse-pipeline docs", "not a flag", None),
})
def test_mistakes_against_a_repository_s_own_commands(case):
    body, cause, fix = case
    error = refusal(body, OWN)
    assert cause in error.wording("`{}`".format)
    assert error.fix == fix
    assert fix is None or parse(fix, OWN)
# fmt: on


def test_a_list_far_longer_than_real_ones_is_read_whole():
    names = [f"DGX_H100-4_GPUs-PyTorch-Others-{number}" for number in range(200)]
    assert parse(f"/bot run --stage-list {', '.join(names)}", DEFAULT) == stages(*names)
