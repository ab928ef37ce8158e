"""What a multibranch pipeline cannot do for a command. A refusal here kills nothing and sets no status."""

from collections.abc import Iterable

from bellpull.commands.grammar import Command
from bellpull.commands.printing import format_command
from bellpull.config import Pipeline
from bellpull.http import ServiceError
from bellpull.jenkins.kinds.multibranch import BranchJobMissing, MultibranchProject
from bellpull.jenkins.models import Job
from bellpull.records.run import Run
from bellpull.replies import answers

from .context import DecisionContext
from .pinning import is_untrusted_fork
from .refusals import CommandRefused
from .view import SubjectView


def closed_to_fork(ctx: DecisionContext, view: SubjectView, runs: Iterable[Run]) -> list[str]:
    """Returns the names of the pipelines whose runs may not build this pull request, because of its fork.

    A multibranch job builds whatever the fork's head is as the build starts. That is no added risk if the
    fork's people may start a run on any commit anyway, as they may under a grant from `allow`.
    """
    closed = [run.pipeline for run in runs if run.needs_grant]
    grant = view.subject.grant
    grantee = grant.login if grant and grant.runs_left > 0 and view.now < grant.until else None
    return closed if closed and is_untrusted_fork(ctx, ctx.pull(view.subject), grantee) else []


def why_closed_to_fork(ctx: DecisionContext, view: SubjectView, closed: list[str]) -> str:
    """A grant goes to the pull request's author, so it is no help if someone else owns the fork."""
    pull = ctx.pull(view.subject)
    if is_untrusted_fork(ctx, pull, grantee=pull.author):
        return answers.note_fork_owner_not_trusted(closed, pull.head_owner)
    return answers.note_fork_author_not_trusted(closed, ctx.repo.prefix)


def check_flags_can_reach(ctx: DecisionContext, command: Command, pipeline: Pipeline, run: Run) -> None:
    """Refuses the command if Jenkins shows that the run's job lacks the parameters for one of its flags.

    If Jenkins does not say, the same check is made again just before the trigger.
    """
    flags = [flag for flag, _ in ctx.repo.grammar.flags_of(command) if pipeline.parameters_carrying(flag)]
    if not run.plan.project or not flags or not ctx.may_ask_jenkins(run):
        return
    project = MultibranchProject(ctx.services.jenkins(run.plan.server), run.plan.project)
    try:
        job = project.buildable_job(run)
    except BranchJobMissing:
        job = Job()
    except ServiceError:
        return
    if undeclared := [name for name in run.required_parameters if name not in job.parameters]:
        was_built = job.next_build_number > 1
        plain_run = format_command(command.replace(options={}), ctx.repo.prefix)
        raise CommandRefused(
            answers.flags_cannot_reach(flags, run.plan.job, undeclared, was_built, plain_run)
        )
