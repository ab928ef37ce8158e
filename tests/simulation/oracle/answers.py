"""Each command is answered, once."""

import re

from .evidence import require


def check_answers(seen):
    for ask in seen.asks:
        kinds = [kind for kind, _ in seen.replies[ask.id]]
        merged = kinds == ["closing"] and "triggered by Bot" in seen.reply(ask, "closing").body
        require(merged or kinds in (["answer"], ["ack", "closing"]), "answers", f"{ask} got {kinds}")
    for id, replies in seen.replies.items():
        if not id.startswith(("comment-", "button-")):
            require([kind for kind, _ in replies] == ["closing"], "answers", f"{id} got {replies}")
    accepted = [ask for ask in seen.asks if seen.commit_of(ask)]
    numbers = [re.search(r"#(\d+)", seen.reply(ask, "closing").body)[1] for ask in accepted]
    require(len(set(numbers)) == len(numbers), "answers", f"a number was used twice: {numbers}")
