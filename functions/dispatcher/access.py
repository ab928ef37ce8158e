"""Who may use a command or a flag."""

from typing import Literal, get_args

from bellpull.commands.flags import Role, Rule
from bellpull.commands.grammar import Command
from bellpull.config import Repo
from bellpull.records.observations import Pull
from bellpull.records.subject import Subject
from bellpull.replies import answers

from .context import DecisionContext
from .refusals import CommandRefused

_ROLES_LOWEST_FIRST = ("none", *get_args(Role))


def authorise(ctx: DecisionContext, command: Command, subject: Subject) -> Literal["rule", "grant"]:
    """Refuses the command unless its author may use it and all its flags.

    Returns what admits the author: the command's access rule, or a grant from `allow`.
    """
    verb_rule = rule_for(ctx.repo, command.verb)
    flag_rules = {
        f"--{flag.name}": flag.access
        for flag, value in ctx.repo.grammar.flags_of(command)
        if flag.access and flag.access.applies_to(value, ctx.repo.stages if flag.names_stages else ())
    }
    needs_grant = not meets(ctx, ctx.actor, verb_rule)
    if needs_grant and not has_grant(ctx, subject, command.verb):
        raise CommandRefused(answers.not_permitted(ctx.actor, command.verb, verb_rule, ctx.repo.contact))
    for name, rule in flag_rules.items():
        # A grant does not extend to a flag that has a rule, even a rule that only asks for a label.
        if (rule.names_people or needs_grant) and not meets(ctx, ctx.actor, rule):
            raise CommandRefused(answers.not_permitted(ctx.actor, name, rule, ctx.repo.contact))
    for name, rule in {command.verb: verb_rule, **flag_rules}.items():
        if rule.label and not has_label(ctx.pull(subject), rule):
            raise CommandRefused(answers.needs_label(name, rule.label, rule.values))
    return "grant" if needs_grant else "rule"


def rule_for(repo: Repo, verb: str) -> Rule:
    """Returns the rule for who may use a command."""
    if rule := repo.access.get(verb):
        return rule
    if verb in ("allow", "revoke"):
        return rule_for(repo, "run")  # By default, people can grant only what they may do themselves.
    return Rule()


def meets(ctx: DecisionContext, login: str | None, rule: Rule) -> bool:
    """Returns whether the rule admits the account, by name, role or team. Its label is not checked."""
    if not login:
        return False
    if login.lower() in (user.lstrip("@").lower() for user in rule.users):
        return True
    needed_role = rule.role if rule.names_people else "write"
    if needed_role and _has_role(ctx, login, needed_role):
        return True
    return any(ctx.in_team(team, login) for team in rule.teams)


def _has_role(ctx: DecisionContext, login: str, needed: Role) -> bool:
    role = "write" if ctx.repo.lists_bot(login) else ctx.role(login)
    if role not in _ROLES_LOWEST_FIRST:
        return False
    return _ROLES_LOWEST_FIRST.index(role) >= _ROLES_LOWEST_FIRST.index(needed)


def has_label(pull: Pull, rule: Rule) -> bool:
    """Returns whether the pull request has the label that the rule asks for, if it asks for one."""
    return not rule.label or rule.label.lower() in (label.lower() for label in pull.labels)


def has_grant(ctx: DecisionContext, subject: Subject, verb: str) -> bool:
    """Returns whether an earlier `allow` lets the request's author use this command."""
    grant = subject.grant
    if not grant or grant.login.lower() != ctx.actor.lower():
        return False
    asked_at, _ = ctx.request.rank
    if ctx.request.rank <= grant.rank or asked_at >= grant.until:
        return False
    if verb == "run":
        return grant.runs_left > 0
    return verb == "kill"  # Whoever has used their last run may still kill it.
