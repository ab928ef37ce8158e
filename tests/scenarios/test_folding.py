"""GraphQL reports its failures with status 200."""


def test_a_deleted_comment_does_not_keep_the_others_from_being_folded(pr):
    pr.run()
    pr.delete_comment(pr.replies[0])
    pr.run()
    pr.run()
    assert [reply.minimized for reply in pr.replies] == [True] * 3 + [False] * 2


def test_comments_that_a_spent_quota_left_unfolded_are_folded_with_the_next_verdict(world, pr):
    def out_of_quota(call):
        if call.name.endswith("/graphql"):
            return 200, {}, b'{"errors": [{"type": "RATE_LIMITED", "message": "API rate limit exceeded"}]}'
        return call.perform()

    pr.run()
    world.network.around = out_of_quota
    pr.run()
    assert not any(reply.minimized for reply in pr.replies)
    world.network.around = lambda call: call.perform()
    world.wait(120)
    pr.run()
    assert [reply.minimized for reply in pr.replies] == [True] * 4 + [False] * 2
