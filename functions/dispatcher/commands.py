"""Decides a command. Each one is a function from the view of its pull request to a decision."""

from collections.abc import Callable
from dataclasses import replace

from bellpull.commands.grammar import COMMIT, Command
from bellpull.records.base import HOUR
from bellpull.records.observations import UNREADABLE_RUN
from bellpull.records.subject import ALL_PIPELINES, Grant, Subject
from bellpull.replies import answers
from bellpull.replies.help import help_text

from .access import authorise
from .context import DecisionContext
from .decision import Decision, with_notes
from .outsiders import save_answer
from .pinning import check_head
from .planning import run_without_build
from .refusals import CommandRefused, RunPaused
from .reuse_pipeline import decide_reuse_pipeline, poll_live_runs
from .run import decide_run
from .selection import pipelines_to_pass
from .status import answer_status
from .transaction import Saved, save_decision
from .view import SubjectView, view_of_pull


def decide_command(ctx: DecisionContext) -> Saved:
    """Decides the request and saves the result. A question or a refusal saves nothing but its reply."""
    request, stored = ctx.request, ctx.load_subject()
    try:
        if not request.command:
            raise CommandRefused(request.answer)  # It could not be parsed, and intake has worded the reply.
        if answer_question := _QUESTIONS.get(request.command.verb):
            return save_answer(ctx, stored, request.with_answer(answer_question(ctx, stored)))
        return _carry_out(ctx, request.command, stored)
    except CommandRefused as refusal:
        return save_answer(ctx, stored, request.with_answer(str(refusal), refused=True))


def _carry_out(ctx: DecisionContext, command: Command, stored: Subject) -> Saved:
    by_grant = authorise(ctx, command, stored) == "grant"
    pull = ctx.pull(stored)
    if command.verb == "reuse-pipeline":
        poll_live_runs(ctx, stored)
    view = view_of_pull(ctx, stored)
    if ctx.repo.grammar.verbs[command.verb].flag(COMMIT.name):
        check_head(ctx, command, pull, view.subject, by_grant)
    try:
        decision = _ACTIONS[command.verb](ctx, view, command)
    except RunPaused as pause:
        # Unlike other refusals, this one takes a number, which its reply shows.
        numbered = view.request.replace(number=ctx.take_number())
        answer = answers.paused(numbered, str(pause))
        return save_answer(ctx, stored, numbered.with_answer(answer, refused=True))
    if by_grant and command.verb == "run" and view.subject.grant:
        decision = _charged_to_grant(decision, view.subject.grant)
    return save_decision(ctx, view, decision)


def _charged_to_grant(decision: Decision, grant: Grant) -> Decision:
    """Uses up one of the grant's runs, and says in the acknowledgement how many are left."""
    grant = grant.replace(runs_left=grant.runs_left - 1)
    request = with_notes(decision.request, [answers.note_grant(grant.runs_left)])
    return replace(decision, request=request, grant=grant)


def _decide_kill(ctx: DecisionContext, view: SubjectView, command: Command) -> Decision:
    request = view.request
    if view.subject.unreadable:
        request = request.replace(kill_faults=(UNREADABLE_RUN,))
    pipelines = (
        ctx.repo.grammar.pipelines_matching(command.pipelines) if command.pipelines else [ALL_PIPELINES]
    )
    return Decision.superseding(request, "kill", pipelines=pipelines)


def _decide_skip(ctx: DecisionContext, view: SubjectView, command: Command) -> Decision:
    pipelines = pipelines_to_pass(ctx, view, command)
    runs = [run_without_build(view, name, pipeline, "skipped") for name, pipeline in pipelines.items()]
    return Decision.superseding(
        view.request, "skip", runs, pipelines if command.pipelines else [ALL_PIPELINES]
    )


def _decide_allow(ctx: DecisionContext, view: SubjectView, command: Command) -> Decision:
    asked_at, _ = view.request.rank
    grant = Grant(
        rank=view.request.rank,
        login=ctx.pull(view.subject).author,
        runs_left=ctx.repo.allow_runs,
        until=asked_at + ctx.repo.allow_hours * HOUR,
    )
    return _replacing_grant(view, grant, answers.allowed(grant, ctx.repo.prefix))


def _decide_revoke(ctx: DecisionContext, view: SubjectView, command: Command) -> Decision:
    author = ctx.pull(view.subject).author
    return _replacing_grant(view, Grant(rank=view.request.rank, login=author), answers.revoked(author))


def _replacing_grant(view: SubjectView, grant: Grant, answer: str) -> Decision:
    current = view.subject.grant
    if current and current.rank > grant.rank:
        raise CommandRefused(answers.grant_already_replaced())
    request = view.request.with_answer(answer).replace(variables={"author": grant.login})
    return Decision(request, grant=grant)


#: The commands that change nothing, and that anyone may use. Each returns its reply.
_QUESTIONS: dict[str, Callable[[DecisionContext, Subject], str]] = {
    "help": lambda ctx, stored: help_text(ctx.repo.offered_grammar),
    "status": answer_status,
}
#: The commands that change something. Each is called only after its author has been authorised.
_ACTIONS: dict[str, Callable[[DecisionContext, SubjectView, Command], Decision]] = {
    "run": decide_run,
    "kill": _decide_kill,
    "skip": _decide_skip,
    "reuse-pipeline": decide_reuse_pipeline,
    "allow": _decide_allow,
    "revoke": _decide_revoke,
}
