"""GitHub's own kinds of error, and how a failed response is sorted into one of them."""

import json
from collections.abc import Callable, Sequence

from bellpull.github.models import GraphQLError
from bellpull.http import OutcomeUnknown, Rejected, Response, ServiceError, Unavailable
from bellpull.records.commit import RejectionReason
from bellpull.telemetry import emit_metric

#: GitHub asks for at least a minute's wait when it does not say how long a limit lasts.
_DEFAULT_WAIT_SECONDS = 60
_MAX_EXPLANATION_CHARACTERS = 300
#: A refusal is permanent if GitHub's explanation holds one of these phrases. The first gives the reason.
_PERMANENT_REASONS: dict[str, RejectionReason] = {
    "maximum number of statuses": "too-many-statuses",
    "was archived": "archived",
    "is locked": "other",
    "is too long": "other",
    "exceeds a maximum": "other",
}
#: GraphQL answers 200 even when it refuses, so its errors are given the status that REST would use.
_GRAPHQL_STATUSES = {"NOT_FOUND": 404, "FORBIDDEN": 403}


class RateLimited(Unavailable):
    """GitHub refused the call because of a rate limit, which lifts at `until`."""


class ContentLimited(RateLimited):
    """The write was refused as content creation. Reads, and writes that do not count as such, may go on."""


class PermanentlyRejected(Rejected):
    """No retry will help. A 422 alone does not say so: GitHub also uses it for "submitted too quickly"."""

    def __init__(self, message: str, status: int, reason: RejectionReason = "other") -> None:
        super().__init__(message, status)
        self.reason = reason


class UnknownCommit(Rejected):
    """GitHub cannot find the commit. That happens briefly after a push, above all one to a fork."""


class NewTokenRefused(Rejected):
    """GitHub refused an installation token so new that it may not have reached all of GitHub's servers."""


def rest_error(response: Response, request_line: str, clock: Callable[[], float]) -> ServiceError:
    """Returns the error for a response whose status is 400 or more. `request_line` begins its message."""
    # Only the explanation is searched for phrases, because the address holds names that people chose.
    explanation = _explanation(response)
    message = f"{request_line}: {response.status} {explanation}"
    if response.status >= 500 or response.status == 408:
        return OutcomeUnknown(message)
    if _is_rate_limit(response, explanation):
        return _rate_limit_error(response, message, clock, explanation)
    if "No commit found" in explanation:
        return UnknownCommit(message, response.status)
    for phrase, reason in _PERMANENT_REASONS.items():
        if phrase in explanation:
            return PermanentlyRejected(message, response.status, reason)
    if response.status == 410:
        return PermanentlyRejected(message, response.status)
    return Rejected(message, response.status)


def graphql_error(
    response: Response, errors: Sequence[GraphQLError], clock: Callable[[], float]
) -> ServiceError:
    """Returns the error for a GraphQL response that lists `errors`, of which there must be at least one."""
    first = errors[0]
    message = f"GraphQL: {first.type} {first.message[:_MAX_EXPLANATION_CHARACTERS]}"
    types = {error.type for error in errors}
    if types & {"RATE_LIMITED", "RATE_LIMIT"}:
        return _rate_limit_error(response, message, clock)
    if types & {"INTERNAL", "SERVICE_UNAVAILABLE"} or "Something went wrong" in message:
        return OutcomeUnknown(message)
    return Rejected(message, _GRAPHQL_STATUSES.get(first.type, 422))


def _is_rate_limit(response: Response, explanation: str) -> bool:
    """Returns whether the response is a rate limit. A 403 may be one, or may be a lack of permission."""
    if response.status != 403:
        return response.status == 429
    if "retry-after" in response.headers or response.headers.get("x-ratelimit-remaining") == "0":
        return True
    return "rate limit" in explanation.lower() or "content creation" in explanation


def _rate_limit_error(
    response: Response, message: str, clock: Callable[[], float], explanation: str = ""
) -> RateLimited:
    """Counts the rate limit in the metrics, and returns an error that says when it lifts."""
    emit_metric("GitHubQuotaLow")
    error_type = ContentLimited if "content creation" in explanation else RateLimited
    retry_after = response.headers.get("retry-after", "")
    if retry_after.isdigit():
        return error_type(message, clock() + int(retry_after))
    reset_at = response.headers.get("x-ratelimit-reset", "")
    if response.headers.get("x-ratelimit-remaining") == "0" and reset_at.isdigit():
        return RateLimited(message, int(reset_at))
    return error_type(message, clock() + _DEFAULT_WAIT_SECONDS)


def _explanation(response: Response) -> str:
    """Returns GitHub's message and its details, or an empty string if the body is not GitHub's usual JSON."""
    try:
        body = json.loads(response.body)
        errors = body.get("errors") or []
        details = [error.get("message", "") if isinstance(error, dict) else error for error in errors]
        return " ".join(map(str, [body["message"], *details]))[:_MAX_EXPLANATION_CHARACTERS].strip()
    except (ValueError, KeyError, TypeError, AttributeError):
        return ""
