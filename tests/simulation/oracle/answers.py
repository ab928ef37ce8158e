"""Each command is answered, once."""

from .evidence import require


def check_answers(seen):
    for ask in seen.asks:
        kinds = [kind for kind, _ in seen.replies[ask.id]]
        if seen.diary.setup.compact:
            is_complete = kinds == ["closing"]
        else:
            merged = kinds == ["closing"] and "triggered by Bot" in seen.reply(ask, "closing").body
            is_complete = merged or kinds == ["ack", "closing"]
        require(is_complete or kinds == ["answer"], "answers", f"{ask} got {kinds}")
        reactions = ask.post.reactions if ask.post else []
        most = seen.diary.setup.compact and is_complete
        require(len(reactions) <= most, "answers", f"{ask} got {kinds} and {reactions}")
    for id, replies in seen.replies.items():
        if not id.startswith(("comment-", "review-", "button-")):
            require([kind for kind, _ in replies] == ["closing"], "answers", f"{id} got {replies}")
    numbers = [seen.number_of(ask) for ask in seen.asks if seen.commit_of(ask)]
    require(len(set(numbers)) == len(numbers), "answers", f"a number was used twice: {numbers}")
