"""Caps the replies to people who may not run, so that they cannot spend the bot's GitHub quota."""

from typing import ClassVar

from bellpull.commands.flags import Rule
from bellpull.messages import Key
from bellpull.records.base import HOUR, Record
from bellpull.records.request import Request
from bellpull.records.subject import Subject

from .access import has_grant, meets, rule_for
from .context import DecisionContext
from .transaction import Saved

#: In an hour.
PER_PERSON, PER_PULL, PER_REPO = 5, 10, 30


class OutsiderReplies(Record):
    expendable: ClassVar[bool] = True
    repo_id: int
    #: When, to whom and where.
    recent: tuple[tuple[float, str, str], ...] = ()

    @property
    def key(self) -> Key:
        return str(self.repo_id), "outsider-replies"


def save_answer(case: DecisionContext, subject: Subject, answered: Request) -> Saved:
    now, login = case.services.clock(), case.actor.lower()
    answered = answered.replace(retry=None).with_event(now, "refused" if answered.refused else "answered")
    insider = any(meets(case, case.actor, rule) for rule in (Rule(), rule_for(case, "run")))
    if insider or has_grant(case, subject, "run"):
        return Saved(case.store.save(answered))

    replies = case.store.load(OutsiderReplies(repo_id=answered.repo.id))
    recent = [reply for reply in replies.recent if reply[0] > now - HOUR]
    if (
        len(recent) >= PER_REPO
        or sum(person == login for _, person, _ in recent) >= PER_PERSON
        or sum(where == subject.name for _, _, where in recent) >= PER_PULL
    ):
        return Saved(
            case.store.save(answered.replace(state="ignored").with_event(now, "no reply: over the cap"))
        )
    return Saved(case.store.save(answered, replies.replace(recent=(*recent, (now, login, subject.name)))))
