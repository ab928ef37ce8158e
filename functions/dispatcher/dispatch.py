"""Handles one message: records its request, decides it, and acts on the decision."""

from bellpull.aws.store import Conflict, until_no_conflict
from bellpull.deadline import Deadline
from bellpull.engine.advance import advance
from bellpull.engine.notify import notify_reporter
from bellpull.http import ServiceError, Unavailable
from bellpull.messages import DispatcherMessage, MergeGroupChanged, PullChanged, ResumeRequest
from bellpull.records.base import HOUR, Retry
from bellpull.records.request import Request
from bellpull.replies import answers
from bellpull.services import Services
from bellpull.telemetry import correlated, emit_metric, log_and_continue, logger

from .commands import decide_command
from .context import DecisionContext
from .events import decide_merge_group, decide_pull_event
from .intake import record_request
from .reach import is_out_of_reach
from .transaction import Saved

#: A request that is still undecided this long after it was received is given up.
GIVE_UP_AFTER = 24 * HOUR
#: A command is given up sooner, after some five minutes, if the failures are not GitHub's.
MAX_OWN_FAILURES = 10
#: With less time left than this, the first attempt on Jenkins is left to the poller.
_SECONDS_FOR_FIRST_ATTEMPT = 45


def dispatch(services: Services, message: DispatcherMessage, deadline: Deadline) -> None:
    if isinstance(message, ResumeRequest):
        request = services.store.get(Request, message.key)
    else:
        request = record_request(services, message)
    if not request or request.state != "received":
        return
    # From here on the poller can finish the job, so a failure need not hold up the pull request's queue.
    with correlated(request.id), log_and_continue("Dispatching"):
        if saved := _decide_or_postpone(services, request, deadline):
            _log_decision(saved.request)
            _act_on(services, saved, deadline)


def _log_decision(request: Request) -> None:
    outcome = "refused" if request.refused else request.state
    logger.info("Request decided", extra={"outcome": outcome, "number": request.number})
    if request.command or request.refused:
        emit_metric("Commands", command=request.verb, outcome=outcome)


def _act_on(services: Services, saved: Saved, deadline: Deadline) -> None:
    """Prompts the reporter, and makes the first attempt to stop and start builds."""
    request = saved.request
    # A new run is reported only after Jenkins has been tried, so that its first status and its
    # acknowledgement can link to the build. Everything else is reported at once.
    is_reported_later = not request.concluded
    notify_reporter(services, [*saved.commits] if is_reported_later else [*saved.commits, request])
    already_reported = False
    if deadline.leaves(_SECONDS_FOR_FIRST_ATTEMPT):
        # The engine prompts the reporter for each request that it moves.
        already_reported = request.key in advance(services, [*saved.cancelled, request], deadline)
    if is_reported_later and not already_reported:
        notify_reporter(services, [request])


def _decide_or_postpone(services: Services, request: Request, deadline: Deadline) -> Saved | None:
    """Returns what was saved, or None if there is nothing to act on.

    A failure is neither a yes nor a no, so the request waits and is tried again until it is given up.
    """
    # This is checked first, because an attempt that kills the function never gets to its end.
    if services.clock() > request.received_at + GIVE_UP_AFTER:
        github_failed_last = request.retry is not None and not request.own_failures
        return _give_up(services, request, github_failed=github_failed_last)
    try:
        return _decide(services, request, deadline)
    except ServiceError as error:
        logger.warning("GitHub failed; the request waits", extra={"error": str(error)})
        not_before = error.until if isinstance(error, Unavailable) else 0
        _postpone(services, request, not_before, own_failure=False)
    except Exception:
        logger.exception("Deciding failed; the request waits")
        emit_metric("Faults")
        request = _postpone(services, request, not_before=0, own_failure=True)
        is_undecided_command = request.state == "received" and not request.automatic
        if is_undecided_command and request.own_failures >= MAX_OWN_FAILURES:
            return _give_up(services, request, github_failed=False)
    return None


def _decide(services: Services, request: Request, deadline: Deadline) -> Saved | None:
    """Returns None if the repository is not served, or if another invocation decided first."""
    repo = services.settings(request.repo)
    if not repo or is_out_of_reach(services, request):
        services.store.save(request.replace(state="ignored"))
        return None
    ctx = DecisionContext(services, repo, request, deadline)

    def attempt() -> Saved | None:
        if ctx.request.state != "received":
            return None
        try:
            if isinstance(request.trigger, PullChanged):
                return decide_pull_event(ctx)
            if isinstance(request.trigger, MergeGroupChanged):
                return decide_merge_group(ctx, request.trigger)
            return decide_command(ctx)
        except Conflict:
            ctx.request = services.store.load(request)
            raise

    return until_no_conflict(attempt)


def _postpone(services: Services, request: Request, not_before: float, own_failure: bool) -> Request:
    def postponed(latest: Request) -> Request:
        if latest.state != "received":
            return latest  # The decision was saved, and only the response to that write was lost.
        retry = Retry.after(latest.retry, services.clock(), not_before)
        own_failures_in_a_row = latest.own_failures + 1 if own_failure else 0
        return latest.replace(retry=retry, own_failures=own_failures_in_a_row)

    return services.store.update(request, postponed)


def _give_up(services: Services, request: Request, github_failed: bool) -> Saved:
    if github_failed:
        answer, reason = answers.github_kept_failing(), "GitHub kept failing"
    else:
        answer, reason = answers.bellpull_kept_failing(), "deciding it kept failing"
    if request.automatic:
        ended = request.replace(state="ignored")
    else:
        ended = request.with_answer(answer, refused=True)
    return Saved(services.store.save(ended.with_event(services.clock(), f"given up: {reason}")))
