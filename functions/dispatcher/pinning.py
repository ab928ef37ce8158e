"""Whether the pull request's head is the commit that a command's author meant.

A comment names no commit, and the author of a fork can push just after it is written.

A review does name one, which can rule the head out but cannot vouch for it. GitHub files a review that was
sent without a commit under the head of the moment, and has been seen to move a review to a later commit. So a
review of the head must still pass every check that a comment must.
"""

from bellpull.commands.grammar import Command
from bellpull.commands.printing import format_command
from bellpull.messages import Commented
from bellpull.records.observations import Pull
from bellpull.records.subject import Subject
from bellpull.replies import answers

from .access import meets, rule_for
from .context import DecisionContext
from .refusals import CommandRefused


def check_head(ctx: DecisionContext, command: Command, pull: Pull, subject: Subject, by_grant: bool) -> None:
    """Refuses the command unless it can be pinned to the head."""
    named_commit = command.options.get("commit")
    pinned_command = format_command(command.with_options(commit=pull.head), ctx.repo.prefix)
    # A skip or a reuse passes a commit without testing it, so nothing may have changed since the comment.
    passes_untested = command.verb != "run"
    if not pull.open:
        raise CommandRefused(answers.closed())
    trigger = ctx.request.trigger
    if isinstance(trigger, Commented) and trigger.is_review and trigger.reviewed_commit != pull.head:
        raise CommandRefused(answers.head_not_reviewed(trigger.reviewed_commit, pull.head, pinned_command))
    if named_commit and named_commit != pull.head:
        raise CommandRefused(answers.not_the_head(str(named_commit), pull.head, pinned_command))
    if passes_untested and subject.base_changed_at > trigger.at:
        raise CommandRefused(answers.changed_since("base branch", pinned_command))
    if named_commit:
        return
    if ctx.repo.require_commit:
        raise CommandRefused(answers.commit_required(pinned_command))
    if passes_untested and _head_changed_since_comment(ctx, pull, subject):
        raise CommandRefused(answers.changed_since("head", pinned_command))
    grantee = ctx.actor if by_grant else None
    if is_untrusted_fork(ctx, pull, grantee) and not _was_head_at_comment(ctx, pull, subject):
        raise CommandRefused(answers.head_unproven(pull.head, pinned_command))


def is_untrusted_fork(ctx: DecisionContext, pull: Pull, grantee: str | None) -> bool:
    """Returns whether the head is in a fork, and either its owner or the author may not start a run.

    `grantee` is someone who may start one under a grant from `allow`.
    """
    if not pull.in_fork:
        return False
    rule = rule_for(ctx.repo, "run")

    def may_run(login: str | None) -> bool:
        return (grantee is not None and login == grantee) or meets(ctx, login, rule)

    return not all(may_run(login) for login in dict.fromkeys((pull.author, pull.head_owner)))


def _head_changed_since_comment(ctx: DecisionContext, pull: Pull, subject: Subject) -> bool:
    asked_at = ctx.request.trigger.at
    if subject.head.changed_at > asked_at:
        return True
    if pull.updated_at <= asked_at:
        return False
    # Until its webhook arrives, a force-push back to the head on record shows only in the timeline.
    return any(pushed_at > asked_at for pushed_at, _ in ctx.force_pushes(pull.number))


def _was_head_at_comment(ctx: DecisionContext, pull: Pull, subject: Subject) -> bool:
    """Returns whether the head is proven to have been the head when the comment was written.

    That is so if it was the head before the comment, unless it left and came back, which takes a force-push.
    """
    head_since, asked_at = subject.head.since, ctx.request.trigger.at
    if head_since >= asked_at:
        return False
    force_pushes = [(at, sha) for at, sha in ctx.force_pushes(pull.number) if at >= head_since]
    if not force_pushes:
        return True
    last_at, last_sha = force_pushes[-1]
    if last_at >= asked_at:
        return False
    # The force-push that made this commit the head is allowed, although GitHub may date it a moment late.
    # If GitHub omits its SHA, it is recognised only by being the sole one, at exactly `head_since`.
    if last_sha is None:
        return len(force_pushes) == 1 and last_at == head_since
    return last_sha == pull.head
