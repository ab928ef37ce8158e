"""What each command does."""

from collections.abc import Callable

from bellpull.commands.grammar import COMMIT, Command
from bellpull.config import Pipeline
from bellpull.engine.reuse import offer_on_record
from bellpull.records.base import HOUR
from bellpull.records.observations import UNREADABLE_RUN, Pull
from bellpull.records.pause import Pause
from bellpull.records.report import Report
from bellpull.records.run import Run
from bellpull.records.subject import ALL_PIPELINES, Grant, Subject
from bellpull.replies import answers
from bellpull.replies.help import help_text

from .access import authorise, pin
from .context import CommandRefused, DecisionContext
from .outsiders import save_answer
from .planning import applicable, plan_runs, pull_variables, settled_run, with_variables
from .reuse_pipeline import catch_up, reused_runs
from .status import describe
from .transaction import Saved, Transaction


def decide_command(case: DecisionContext) -> Saved:
    request, command, subject = case.request, case.request.command, case.subject()
    try:
        if not command:
            raise CommandRefused(request.answer)
        if question := _QUESTIONS.get(command.verb):
            return save_answer(case, subject, request.with_answer(question(case, subject)))
        return _carry_out(case, command, subject)
    except CommandRefused as refusal:
        return save_answer(case, subject, request.with_answer(str(refusal), refused=True))


def _carry_out(case: DecisionContext, command: Command, subject: Subject) -> Saved:
    granted = authorise(case, command, subject)
    pull = case.pull(subject)
    if command.verb == "reuse-pipeline":
        catch_up(case, subject)
    change = Transaction(case, subject)
    change.refresh(pull)
    if case.repo.grammar.verbs[command.verb].flag(COMMIT.name):
        pin(case, command, pull, change.subject, granted)
    if command.verb == "run" and (message := case.store.load(Pause()).message):
        numbered = change.request.replace(number=case.number())
        return save_answer(
            case, subject, numbered.with_answer(answers.paused(numbered, message), refused=True)
        )
    _ACTIONS[command.verb](change, command, pull)
    if granted and command.verb == "run" and (grant := change.subject.grant):
        change.subject = change.subject.replace(grant=grant.replace(runs_left=grant.runs_left - 1))
        change.note(answers.note_grant(grant.runs_left - 1))
    return change.save()


def _run(change: Transaction, command: Command, pull: Pull) -> None:
    flags = change.case.repo.grammar.flags_of(command)
    change.request = change.request.replace(
        keeps_stages=all(flag.whole_stages or not flag.makes_partial(value) for flag, value in flags),
        priority=any(flag.priority for flag, _ in flags),
    )
    plans = applicable(change, command.pipelines)
    runs = plan_runs(change, plans, pull.base, by_paths=not command.pipelines)
    if not runs or (command.partial and all(run.outcome for run in runs)):
        raise CommandRefused(answers.nothing_to_run())
    _check_carried(change, command, {run.pipeline: plans[run.pipeline] for run in runs if not run.outcome})
    change.request = with_variables(change, runs, pull_variables(pull))
    _note_reuse(change, command, runs)
    if command.partial:
        _note_full_runs_killed(change, {run.pipeline for run in runs})
    change.start("run", runs, [run.pipeline for run in runs] if command.pipelines else [ALL_PIPELINES])


def _check_carried(change: Transaction, command: Command, plans: dict[str, Pipeline]) -> None:
    """A flag that reaches none of the pipelines is refused. If it reaches only some, the reply says so."""
    for flag, _ in change.case.repo.grammar.flags_of(command):
        missed = [name for name, plan in plans.items() if not plan.carries(flag)]
        if not missed:
            continue
        if len(missed) == len(plans):
            raise CommandRefused(answers.flag_not_carried(flag))
        change.note(answers.note_flag_not_carried(flag, missed))


def _note_full_runs_killed(change: Transaction, pipelines: set[str]) -> None:
    for earlier in change.live.values():
        under_way = {run.pipeline for run in earlier.runs if not run.verdict and not run.cancel}
        if earlier.rank < change.request.rank and not earlier.partial and under_way & pipelines:
            change.note(answers.note_kills_full_run(earlier.label, earlier.number))


def _note_reuse(change: Transaction, command: Command, runs: list[Run]) -> None:
    request, services, wanted = change.request, change.case.services, command.options.get("reuse_test")
    if wanted and not request.keeps_stages:
        change.note(answers.note_flag_forbids_reuse())
    elif type(wanted) is int:
        reports = [services.store.load(Report.of(request, run, wanted)) for run in runs]
        if not any(report.version for report in reports):
            raise CommandRefused(answers.no_such_build(wanted))
        if not any(report.tested_the_same(request, run) for report, run in zip(reports, runs, strict=True)):
            change.note(answers.note_other_commit(wanted))
        elif not any(offer_on_record(services, request, run, wanted) for run in runs):
            change.note(answers.note_unlike_build(wanted))
    elif wanted:
        under_way = any(
            earlier.sha == request.sha and not earlier.concluded for earlier in change.live.values()
        )
        if not under_way and not any(offer_on_record(services, request, run) for run in runs):
            change.note(answers.note_no_earlier_build())


def _kill(change: Transaction, command: Command, pull: Pull) -> None:
    if change.subject.unreadable:
        change.request = change.request.replace(kill_faults=(UNREADABLE_RUN,))
    change.start("kill", [], list(command.pipelines) or [ALL_PIPELINES])


def _skip(change: Transaction, command: Command, pull: Pull) -> None:
    runs = [settled_run(change, name, plan, "skipped") for name, plan in applicable(change).items()]
    change.start("skip", runs, [ALL_PIPELINES])


def _reuse_pipeline(change: Transaction, command: Command, pull: Pull) -> None:
    change.start("reuse-pipeline", reused_runs(change), [ALL_PIPELINES])


def _allow(change: Transaction, command: Command, pull: Pull) -> None:
    repo, rank = change.case.repo, change.request.rank
    grant = Grant(
        rank=rank, login=pull.author, runs_left=repo.allow_runs, until=rank[0] + repo.allow_hours * HOUR
    )
    _replace_grant(change, grant, answers.allowed(grant, repo.prefix))


def _revoke(change: Transaction, command: Command, pull: Pull) -> None:
    _replace_grant(change, Grant(rank=change.request.rank, login=pull.author), answers.revoked(pull.author))


def _replace_grant(change: Transaction, grant: Grant, answer: str) -> None:
    if change.subject.grant and change.subject.grant.rank > grant.rank:
        raise CommandRefused(answers.overtaken())
    change.subject = change.subject.replace(grant=grant)
    change.request = change.request.with_answer(answer).replace(variables={"author": grant.login})


_QUESTIONS: dict[str, Callable[[DecisionContext, Subject], str]] = {
    "help": lambda case, subject: help_text(case.repo.offered_grammar),
    "status": describe,
}
_ACTIONS: dict[str, Callable[[Transaction, Command, Pull], None]] = {
    "run": _run,
    "kill": _kill,
    "skip": _skip,
    "reuse-pipeline": _reuse_pipeline,
    "allow": _allow,
    "revoke": _revoke,
}
