"""The way of one message: record it, decide it, act on it."""

from bellpull.advance import advance
from bellpull.http import ServiceError, Unavailable
from bellpull.messages import ForDispatcher, GroupChanged, PullChanged, Resume
from bellpull.prompting import tell
from bellpull.replies import answers
from bellpull.runs.record import HOUR, Retry
from bellpull.runs.request import Request
from bellpull.services import Services
from bellpull.store import Conflict, until_no_conflict
from bellpull.telemetry import about, contained, logger, measure

from .case import Case
from .change import Saved
from .commands import decide_command
from .events import decide_group, decide_push
from .intake import receive

DECISION_DEADLINE = 24 * HOUR
#: After this much of the function's time, the first attempt on Jenkins is left to the poller.
_ATTEMPT_WITHIN = 15


def dispatch(services: Services, message: ForDispatcher) -> None:
    began = services.clock()
    request = (
        services.store.get(Request, message.key)
        if isinstance(message, Resume)
        else receive(services, message)
    )
    if not request or request.state != "received":
        return
    # From here on the poller can finish the job, so a failure need not hold up the pull request's queue.
    with about(request.id), contained("Dispatching"):
        saved = _decide(services, request)
        if not saved:
            return
        request = saved.request
        outcome = "refused" if request.refused else request.state
        logger.info("Request decided", extra={"outcome": outcome, "number": request.number})
        if request.command or request.refused:
            measure("Commands", command=request.verb, outcome=outcome)
        # A run's first status and acknowledgement can say more after the first attempt. Nothing else waits.
        starts = not request.concluded
        tell(services, [*saved.commits] if starts else [*saved.commits, request])
        in_time = services.clock() < began + _ATTEMPT_WITHIN
        moved = advance(services, [*saved.cancelled, request]) if in_time else set()
        if starts and request.key not in moved:
            tell(services, [request])


def _decide(services: Services, request: Request) -> Saved | None:
    repo = services.settings(request.repo)
    if not repo:
        services.store.save(request.but(state="ignored"))
        return None
    case = Case(services, repo, request)

    def attempt() -> Saved | None:
        if case.request.state != "received":
            return None
        try:
            trigger = request.trigger
            if isinstance(trigger, PullChanged):
                return decide_push(case, trigger)
            return decide_group(case, trigger) if isinstance(trigger, GroupChanged) else decide_command(case)
        except Conflict:
            case.request = services.store.load(request)
            raise

    try:
        return until_no_conflict(attempt)
    except ServiceError as error:
        logger.warning("GitHub failed; the request waits", extra={"error": str(error)})
        return _postpone(services, case.request, error.until if isinstance(error, Unavailable) else 0)


def _postpone(services: Services, request: Request, until: float) -> Saved | None:
    """An error is neither a yes nor a no."""
    now = services.clock()
    if now < request.received_at + DECISION_DEADLINE:
        services.store.save(request.but(retry=Retry.after(request.retry, now, until)))
        return None
    ended = (
        request.but(state="ignored") if request.automatic else request.answering(answers.undecided(), True)
    )
    return Saved(services.store.save(ended.noting(now, "given up: GitHub kept failing")))
