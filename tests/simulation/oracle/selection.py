"""A pipeline is built only if something asked for it, and `--failed` asks for just those that are failing."""

from . import scope
from .evidence import Run, during, require


def check_selection(seen):
    for run in seen.started_runs:
        if run.ask:
            is_wanted = True in scope.is_for(seen, run.ask, run.pipeline)
            is_wanted = is_wanted and True in scope.has_label(seen, run.ask, run.pipeline)
        else:
            is_wanted = seen.may_start_unasked(run)
        require(is_wanted, "selection", f"nothing asked for the pipeline of {run}")
    for ask in seen.asks:
        if ask.only_failed:
            _check_only_failed(seen, ask)


def _check_only_failed(seen, ask):
    started = seen.pipelines_shown_for(ask)
    for pipeline in started:
        runs = _possibly_newest_runs(seen, ask, pipeline)
        is_failing = any(_may_be_failing(seen, run, ask) for run in runs)
        require(is_failing, "only failed", f"{ask} started {pipeline}, whose newest run is one of {runs}")
    answer = seen.reply(ask, "answer")
    if started or (answer and "has nothing to run" in answer.body):
        for pipeline in seen.pipelines.keys() - started:
            require(not _is_plainly_due(seen, ask, pipeline), "only failed", f"{ask} left out {pipeline}")


def _possibly_newest_runs(seen, ask, pipeline):
    """Those that may have decided the pull request's status when the command was decided.

    GitHub may show an older status, or another pull request's, so this goes by the commands and the builds.
    """
    sha, until = seen.full_commit_of(ask), seen.decided_by(ask)
    runs = []
    for claim in reversed(seen.claims(ask.pull, pipeline, sha)):
        if claim is ask or claim.at > until:
            continue
        runs.append(Run(pipeline, sha, ask.pull, claim))
        if seen.decided_by(claim) < ask.at and scope.is_for(seen, claim, pipeline) == scope.YES:
            break
    automatic = Run(pipeline, sha, ask.pull)
    return runs + [automatic] * seen.may_start_unasked(automatic)


def _may_be_failing(seen, run, ask):
    if run.ask and run.ask.verb != "run":
        return False
    until, builds = seen.decided_by(ask), seen.builds_of(run)
    if run.ask and seen.is_said_to_have_passed(run):
        return False
    if any(one.result != "SUCCESS" and one.ended_at <= until for one in builds):
        return True
    return seen.was_called_off(run, until, besides=ask) or seen.may_lack_result(run, builds, until)


def _is_plainly_due(seen, ask, pipeline):
    """Whether GitHub showed this pull request's failure all along, with nothing under way to change it."""
    pull, until, sha = ask.pull, seen.decided_by(ask), ask.pull.head
    if (ask.names and not ask.matches(pipeline)) or scope.has_label(seen, ask, pipeline) != scope.YES:
        return False
    if any(one is not pull and any(head == sha for _, head in one.head_log) for one in seen.diary.pulls):
        return False
    claims = [claim for claim in seen.claims(pull, pipeline, sha) if claim is not ask and claim.at <= until]
    closings = [seen.reply(claim, "closing").created_at for claim in claims]
    if not claims or max(closings) >= ask.at or seen.may_start_unasked(Run(pipeline, sha, pull)):
        return False
    if any(one is pull and at >= claims[0].at for at, one, _ in seen.diary.changes):
        return False
    context = seen.pipelines[pipeline].context
    log = [
        (one.created_at, (one.state, one.description))
        for one in seen.repo.status_log
        if (one.sha, one.context) == (sha, context)
    ]
    return during(log, ask.at, ask.at) == {("failure", f"PR_Github #{seen.number_of(claims[-1])} failed")}
