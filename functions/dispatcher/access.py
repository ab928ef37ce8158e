"""Who may, and whether the head is the commit that they meant."""

from typing import get_args

from bellpull.commands.flags import Role, Rule
from bellpull.commands.grammar import Command
from bellpull.commands.printing import printed
from bellpull.records.observations import Pull
from bellpull.records.subject import Subject
from bellpull.replies import answers

from .context import CommandRefused, DecisionContext

_ROLES = ("none", *get_args(Role))
_GRANTED_VERBS = ("run", "kill")


def rule_for(case: DecisionContext, verb: str) -> Rule:
    """By default, one can grant only what one may do oneself."""
    return case.repo.access.get(verb) or (rule_for(case, "run") if verb in ("allow", "revoke") else Rule())


def meets(case: DecisionContext, login: str | None, rule: Rule) -> bool:
    if not login:
        return False
    if login.lower() in (user.lstrip("@").lower() for user in rule.users):
        return True
    if needed := rule.role if rule.names_people else "write":
        role = "write" if case.repo.lists_bot(login) else case.role(login)
        if role in _ROLES and _ROLES.index(role) >= _ROLES.index(needed):
            return True
    return any(case.in_team(team, login) for team in rule.teams)


def has_label(pull: Pull, rule: Rule) -> bool:
    return not rule.label or rule.label.lower() in (label.lower() for label in pull.labels)


def has_grant(case: DecisionContext, subject: Subject, verb: str) -> bool:
    grant, rank = subject.grant, case.request.rank
    if not grant or grant.login.lower() != case.actor.lower() or verb not in _GRANTED_VERBS:
        return False
    # Whoever has used the last run may still kill it.
    return grant.rank < rank and rank[0] < grant.until and (grant.runs_left > 0 or verb == "kill")


def authorise(case: DecisionContext, command: Command, subject: Subject) -> bool:
    """Returns whether it takes a grant from `allow`."""
    rules = {command.verb: rule_for(case, command.verb)}
    flags = {f"--{flag.name}": flag.access for flag, _ in case.repo.grammar.flags_of(command) if flag.access}
    granted = not meets(case, case.actor, rules[command.verb])
    if granted and not has_grant(case, subject, command.verb):
        raise CommandRefused(
            answers.not_permitted(case.actor, command.verb, rules[command.verb], case.repo.contact)
        )
    for name, rule in flags.items():
        if (rule.names_people or granted) and not meets(case, case.actor, rule):
            raise CommandRefused(answers.not_permitted(case.actor, name, rule, case.repo.contact))
    for name, rule in (rules | flags).items():
        if rule.label and not has_label(case.pull(subject), rule):
            raise CommandRefused(answers.needs_label(name, rule.label))
    return granted


def pin(case: DecisionContext, command: Command, pull: Pull, subject: Subject, granted: bool) -> None:
    """A comment names no commit, and a fork's author can push just after it."""
    asked_at, given = case.request.trigger.at, command.options.get("commit")
    paste = printed(command.with_options(commit=pull.head), case.repo.prefix)
    if not pull.open:
        raise CommandRefused(answers.closed())
    if given and given != pull.head:
        raise CommandRefused(answers.not_the_head(str(given), pull.head, paste))
    if command.verb != "run" and subject.base_changed_at > asked_at:
        raise CommandRefused(answers.changed_since("base branch", paste))
    if given:
        return
    if case.repo.require_commit:
        raise CommandRefused(answers.commit_required(paste))
    if command.verb != "run" and _head_changed_since(case, pull, subject):
        raise CommandRefused(answers.changed_since("head", paste))
    if pull.in_fork and not _fork_is_trusted(case, pull, granted) and not _was_head(case, pull, subject):
        raise CommandRefused(answers.unproven(pull.head, paste))


def _head_changed_since(case: DecisionContext, pull: Pull, subject: Subject) -> bool:
    asked_at = case.request.trigger.at
    if subject.head.changed_at > asked_at:
        return True
    # A force-push back to the head on record leaves no other trace, while its webhook is on the way.
    return pull.updated_at > asked_at and any(at > asked_at for at, _ in case.force_pushes(pull.number))


def _fork_is_trusted(case: DecisionContext, pull: Pull, granted: bool) -> bool:
    rule = rule_for(case, "run")
    people = dict.fromkeys((pull.author, pull.head_owner))
    return all((granted and login == case.actor) or meets(case, login, rule) for login in people)


def _was_head(case: DecisionContext, pull: Pull, subject: Subject) -> bool:
    """It was the head before the comment, and is now. To leave and come back, it needed a force-push."""
    since, asked_at = subject.head.since, case.request.trigger.at
    if since >= asked_at:
        return False
    later = [(at, sha) for at, sha in case.force_pushes(pull.number) if at >= since]
    if not later:
        return True
    # The force-push that made it the head is no objection, and GitHub may date it a moment later.
    at, sha = later[-1]
    return at < asked_at and (sha == pull.head or (sha is None and later == [(since, None)]))
