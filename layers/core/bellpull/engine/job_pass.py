"""One pass over the runs of one job: poll Jenkins, ask the step function, save its decision, and act."""

from collections.abc import Mapping
from typing import NamedTuple

from bellpull.aws.store import Conflict
from bellpull.engine.job_context import SECONDS_TO_WORK, JobContext
from bellpull.engine.queries import other_runs_of_job
from bellpull.engine.redaction import redacted_snapshot
from bellpull.engine.start_build import start_build
from bellpull.engine.stop_builds import stop_builds
from bellpull.engine.transitions import StaleDecision, end_without_details
from bellpull.engine.verify_commit import with_tested_commits
from bellpull.http import ServiceError
from bellpull.jenkins.cached_queue import CachedQueue
from bellpull.jenkins.kinds.base import PollContext
from bellpull.jenkins.orphans import with_orphans
from bellpull.messages import CollectBuild
from bellpull.records.observations import Fault, JenkinsSnapshot
from bellpull.records.posts import EARLY_DELAY_SECONDS, awaits_early_failure
from bellpull.records.request import Request
from bellpull.records.run import Run
from bellpull.rules import step
from bellpull.rules.stopping import Stop
from bellpull.telemetry import correlated, log_and_continue, logger

#: A run that was acted on is polled again at once. Three rounds let one pass stop a build, see that it has
#: stopped, and start the next.
_ROUNDS = 3


class RunInRequest(NamedTuple):
    request: Request
    run: Run


def advance_job(context: JobContext, runs: list[RunInRequest], queue: CachedQueue) -> list[Request]:
    """Returns the requests that changed."""
    runs = sorted(runs, key=_order_of_work)
    for _ in range(_ROUNDS):
        polled = _poll(context, [entry for entry in runs if entry.run.needs_polling], queue)
        acted_on = []
        for request, run in runs:
            if moved := _advance_run(context, request, run, _observation_of(run, polled)):
                acted_on.append(moved)
        runs = acted_on
        if not runs or context.health.is_down:
            break
        queue = CachedQueue(context.jenkins, context.clock)
    context.health.save()
    return list(context.changed.values())


def _order_of_work(entry: RunInRequest) -> tuple[bool, bool]:
    """Runs that are in Jenkins go first, since one that ends frees a slot. Then come those with priority."""
    return entry.run.phase == "waiting", not entry.request.priority


def _poll(
    context: JobContext, runs: list[RunInRequest], queue: CachedQueue
) -> Mapping[str, JenkinsSnapshot | Fault] | Fault:
    """Returns what was seen for each run's id, or the fault that keeps all the job's runs from being seen."""
    if context.health.is_down:
        return Fault(cause="unreachable")
    if not runs or not context.deadline.leaves(SECONDS_TO_WORK):
        return {}
    services = context.services
    requests = {run.id: request for request, run in runs}
    poll = PollContext(
        queue, context.deadline, lambda run: other_runs_of_job(services, requests[run.id], run)
    )
    try:
        polled = dict(context.job_kind.snapshots([run for _, run in runs], poll))
        for _, run in runs:
            snapshot = polled.get(run.id)
            if isinstance(snapshot, JenkinsSnapshot):
                polled[run.id] = with_orphans(
                    services.jenkins, run, snapshot, queue, context.deadline, services.side_by_side
                )
    except ServiceError as error:
        return context.health.note_error(error)
    context.health.note_success()
    return polled


def _observation_of(
    run: Run, polled: Mapping[str, JenkinsSnapshot | Fault] | Fault
) -> JenkinsSnapshot | Fault | None:
    return polled if isinstance(polled, Fault) else polled.get(run.id)


def _advance_run(
    context: JobContext, request: Request, run: Run, observation: JenkinsSnapshot | Fault | None
) -> RunInRequest | None:
    """Returns the run if it was acted on, and is worth polling again straight away."""
    was_left_unpolled = run.needs_polling and observation is None
    if was_left_unpolled or not context.deadline.leaves(SECONDS_TO_WORK):
        return None
    with correlated(request.id), log_and_continue("Advancing a run"):
        try:
            return _take_step(context, request, run, observation)
        except (StaleDecision, Conflict):
            logger.debug("Someone else moved the run; the next tick sees it")
    return None


def _take_step(
    context: JobContext, request: Request, run: Run, observation: JenkinsSnapshot | Fault | None
) -> RunInRequest | None:
    if isinstance(observation, JenkinsSnapshot):
        observation = with_tested_commits(context.services, request, run, observation)
        observation = redacted_snapshot(context.services, request.repo, observation)
    if _must_queue_for_a_slot(context, request, run):
        # Each run joins in a transaction of its own, since one could not hold the queues of 100 pipelines.
        request = context.join_slot_queue(request, run)

    after, actions = step.step(run, observation, context.clock(), awaits_early_failure(request, run))
    # The request may come from an index that lags. This write proves it current before anything is stopped.
    request = context.save_if_changed(request, run, after)

    has_acted = False
    for action in actions:
        saved = _act(context, request, request.run(run.pipeline), action)
        if saved is not request or isinstance(action, Stop):
            has_acted = True
        request = saved
    run = request.run(run.pipeline)
    return RunInRequest(request, run) if has_acted and run.needs_polling else None


def _must_queue_for_a_slot(context: JobContext, request: Request, run: Run) -> bool:
    if run.phase != "waiting" or run.cancel or not run.plan.is_capped:
        return False
    queue = context.slot_queue(request, run)
    return not queue.has(run) and not queue.is_full


def _act(context: JobContext, request: Request, run: Run, action: step.Action) -> Request:
    """Returns the request as it was saved, or the same object if nothing was."""
    match action:
        case step.Start():
            return start_build(context, request, run)
        case Stop():
            return stop_builds(context, request, run, action)
        case step.Collect(give_up=True):
            context.changed[request.key] = end_without_details(context.services, request, run)
            return context.changed[request.key]
        case step.ReadEarly():
            message = CollectBuild(key=request.key, pipeline=run.pipeline, early=True)
            context.services.queues.send("details", message, EARLY_DELAY_SECONDS)
            return request
        case _:
            context.services.queues.send("details", CollectBuild(key=request.key, pipeline=run.pipeline))
            return request
