"""A repository's own phrases, in a conversation. tests/unit/parse/test_aliases.py has how they are read."""

ALIASES = 'aliases = { "retest this please" = "run", "ok to merge" = "skip --comment trivial" }'


def test_an_alias_is_its_command_with_that_command_s_access_rule(world, pr):
    world.configure(f'{ALIASES}\naccess.skip.role = "admin"')
    pr.say("OK to merge")
    pr.expect("`dana` may not use `skip`")
    pr.say("Retest this please!")
    pr.expect("[ run ] triggered")
    pr.say("/bot help")
    pr.expect("| `retest this please` | `/bot run` |")


def test_a_lost_alias_is_found_but_one_from_before_it_was_set_up_is_not(world, pr):
    world.wait(60)
    pr.say("retest this please")
    world.configure(ALIASES)
    world.webhooks = "lose"
    world.wait(60)
    pr.say("Any news?")
    world.wait(120)
    assert world.jenkins.builds == []
    pr.say("retest this please")
    world.wait(70)
    pr.expect("[ run ] triggered")
