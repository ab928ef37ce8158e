"""Caps the replies to people who may not start a run, so that they cannot spend the bot's GitHub quota."""

from typing import ClassVar, Self

from bellpull.commands.flags import Rule
from bellpull.messages import Key
from bellpull.records.base import HOUR, Record
from bellpull.records.request import Request
from bellpull.records.subject import Subject

from .access import has_grant, meets, rule_for
from .context import DecisionContext
from .transaction import Saved

#: The most replies to outsiders in any hour.
MAX_PER_PERSON = 5
MAX_PER_PULL = 10
MAX_PER_REPO = 30


class OutsiderReplies(Record):
    """The replies that outsiders have lately had in one repository."""

    reset_if_unreadable: ClassVar[bool] = True
    repo_id: int
    #: For each reply: its time, the lower-case login that it answered, and the name of the subject.
    recent: tuple[tuple[float, str, str], ...] = ()

    @property
    def key(self) -> Key:
        return str(self.repo_id), "outsider-replies"

    def after(self, start: float) -> Self:
        """Returns the record with only the replies that are later than `start`."""
        return self.replace(recent=tuple((at, login, name) for at, login, name in self.recent if at > start))

    def has_room_for(self, login: str, subject_name: str) -> bool:
        logins = [answered for _, answered, _ in self.recent]
        subject_names = [name for _, _, name in self.recent]
        return (
            len(self.recent) < MAX_PER_REPO
            and logins.count(login) < MAX_PER_PERSON
            and subject_names.count(subject_name) < MAX_PER_PULL
        )

    def with_reply(self, at: float, login: str, subject_name: str) -> Self:
        return self.replace(recent=(*self.recent, (at, login, subject_name)))


def save_answer(ctx: DecisionContext, subject: Subject, answered: Request) -> Saved:
    """Saves a question or a refusal, which changes no other request and not the subject.

    If an outsider asked and a cap has been reached, the request is saved as ignored and gets no reply.
    """
    now, login = ctx.services.clock(), ctx.actor.lower()
    answered = answered.replace(retry=None).with_event(now, "refused" if answered.refused else "answered")
    if not _is_outsider(ctx, subject):
        return Saved(ctx.store.save(answered))

    replies = ctx.store.load(OutsiderReplies(repo_id=answered.repo.id)).after(now - HOUR)
    if not replies.has_room_for(login, subject.name):
        ignored = answered.replace(state="ignored").with_event(now, "no reply: over the cap")
        return Saved(ctx.store.save(ignored))
    return Saved(ctx.store.save(answered, replies.with_reply(now, login, subject.name)))


def _is_outsider(ctx: DecisionContext, subject: Subject) -> bool:
    """Returns whether the request's author has neither write access nor the right to start a run."""
    write_access = Rule()
    if meets(ctx, ctx.actor, write_access) or meets(ctx, ctx.actor, rule_for(ctx.repo, "run")):
        return False
    return not has_grant(ctx, subject, "run")
