"""The way of one message: record it, decide it, act on it."""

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
from .events import decide_group, decide_push
from .intake import receive
from .transaction import Saved

DECISION_DEADLINE = 24 * HOUR
#: A command is given up sooner, after some five minutes, if the failures are not GitHub's.
MAX_OWN_FAILURES = 10
#: With less time left than this, the first attempt on Jenkins is left to the poller.
_SECONDS_FOR_FIRST_ATTEMPT = 45


def dispatch(services: Services, message: DispatcherMessage, deadline: Deadline) -> None:
    request = (
        services.store.get(Request, message.key)
        if isinstance(message, ResumeRequest)
        else receive(services, message)
    )
    if not request or request.state != "received":
        return
    # From here on the poller can finish the job, so a failure need not hold up the pull request's queue.
    with correlated(request.id), log_and_continue("Dispatching"):
        saved = _decide(services, request, deadline)
        if not saved:
            return
        request = saved.request
        outcome = "refused" if request.refused else request.state
        logger.info("Request decided", extra={"outcome": outcome, "number": request.number})
        if request.command or request.refused:
            emit_metric("Commands", command=request.verb, outcome=outcome)
        # A run's first status and acknowledgement can say more after the first attempt. Nothing else waits.
        starts = not request.concluded
        notify_reporter(services, [*saved.commits] if starts else [*saved.commits, request])
        in_time = deadline.leaves(_SECONDS_FOR_FIRST_ATTEMPT)
        moved = advance(services, [*saved.cancelled, request], deadline) if in_time else set()
        if starts and request.key not in moved:
            notify_reporter(services, [request])


def _decide(services: Services, request: Request, deadline: Deadline) -> Saved | None:
    """A failure is neither a yes nor a no, so the request waits and is tried again until its deadline."""
    # Checked before the attempt, because one that kills the function never gets to its end.
    if services.clock() > request.received_at + DECISION_DEADLINE:
        return _give_up(services, request, by_github=request.retry is not None and not request.own_failures)
    try:
        return _attempt(services, request, deadline)
    except ServiceError as error:
        logger.warning("GitHub failed; the request waits", extra={"error": str(error)})
        _postpone(services, request, error.until if isinstance(error, Unavailable) else 0, own_failure=False)
    except Exception:
        logger.exception("Deciding failed; the request waits")
        emit_metric("Faults")
        request = _postpone(services, request, 0, own_failure=True)
        if request.state == "received" and request.own_failures >= MAX_OWN_FAILURES and not request.automatic:
            return _give_up(services, request, by_github=False)
    return None


def _attempt(services: Services, request: Request, deadline: Deadline) -> Saved | None:
    repo = services.settings(request.repo)
    if not repo:
        services.store.save(request.replace(state="ignored"))
        return None
    case = DecisionContext(services, repo, request, deadline)

    def attempt() -> Saved | None:
        if case.request.state != "received":
            return None
        try:
            trigger = request.trigger
            if isinstance(trigger, PullChanged):
                return decide_push(case, trigger)
            return (
                decide_group(case, trigger)
                if isinstance(trigger, MergeGroupChanged)
                else decide_command(case)
            )
        except Conflict:
            case.request = services.store.load(request)
            raise

    return until_no_conflict(attempt)


def _postpone(services: Services, request: Request, until: float, own_failure: bool) -> Request:
    def postponed(latest: Request) -> Request:
        if latest.state != "received":
            return latest  # The decision was saved, and only the answer to that write was lost.
        retry = Retry.after(latest.retry, services.clock(), until)
        return latest.replace(retry=retry, own_failures=latest.own_failures + 1 if own_failure else 0)

    return services.store.update(request, postponed)


def _give_up(services: Services, request: Request, by_github: bool) -> Saved:
    if request.automatic:
        ended = request.replace(state="ignored")
    else:
        ended = request.with_answer(
            answers.undecided() if by_github else answers.could_not_decide(), refused=True
        )
    reason = "GitHub kept failing" if by_github else "deciding it kept failing"
    return Saved(services.store.save(ended.with_event(services.clock(), f"given up: {reason}")))
