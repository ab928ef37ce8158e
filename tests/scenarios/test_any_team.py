"""A repository's own words, flags and parameters."""

import json

from bellpull.commands.grammar import Grammar
from bellpull.replies.help import help_text


def test_prefix_label_and_numbering_let_it_run_beside_another_bot(world, pr):
    world.configure('prefix = "/ci"\nlabel = "Trial"\nfirst_number = 5000')
    pr.say("/bot run")
    pr.say("/ci kill")
    pr.expect_both("kill", "Trial #5000 ")
    for first, expected in ((72000, 72000), (1, 72001)):
        world.configure(f"first_number = {first}")
        pr.say("/bot kill")
        pr.expect_both("kill", f"PR_Github #{expected} ")


def test_help_and_validation_follow_the_flags(world, pr):
    world.configure("""
        flag_set = "basic"
        drop_flags = ["debug"]
        stages = ["Lint", "Unit-Linux"]
        flags.browser = { value = "list", choices = ["firefox", "webkit"], help = "Which browsers." }""")
    pr.say("/bot help")
    text = pr.expect("--browser", "Which browsers.")
    assert "--gpu-type" not in text
    assert "--debug" not in text
    pr.say("/bot run --gpu-type A10")
    pr.expect("`--gpu-type`")
    pr.say("/bot run --stage-list Unit-linux")
    pr.expect('/bot run --stage-list "Unit-Linux"')
    assert world.jenkins.builds == []


def test_a_command_that_is_only_quoted_starts_nothing(world, pr):
    pr.say("Try `/bot run`.")
    pr.say("Will do.\r\n\r\nOn Monday, Sam wrote:\r\n> /bot run\r\n")
    pr.say(help_text(Grammar()))
    assert world.jenkins.builds == []


def test_a_reason_is_taken_as_typed(pr):
    pr.say("/bot skip --comment “it’s only *docs*_[1]\\”")
    pr.expect_both("skip", "`it’s only *docs*_[1]\\`")


def test_no_dollar_reaches_jenkins_unescaped(world):
    world.configure(
        """
        job = "plain/{base_slug}"
        [repos."acme/engine".parameters]
        SHA = "{sha}"
        OPTIONS = "{options}"
        TITLE = "#{number} {title}"
        ONLY = "{flag.gpu_type}"
    """,
        job=None,
    )
    world.jenkins.add_job("plain/release-1.0", parameters=["BOT_RUN_ID", "SHA", "OPTIONS", "TITLE", "ONLY"])
    pr = world.open_pull(base="release/1.0", title="Print $SECRET {sha}")
    sent = pr.start('--stage-list "${SECRET}"').parameters
    assert not any("$" in value for value in sent.values())
    assert json.loads(sent["OPTIONS"])["stage_list"] == "${SECRET}"
    assert sent["TITLE"] == "#1 Print ＄SECRET {sha}"
    pr.say("/bot run --gpu-type $SECRET")
    pr.expect("Jenkins would expand")
