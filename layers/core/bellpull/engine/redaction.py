"""Builds the one redactor that all text from Jenkins passes through before it is stored or shown."""

from dataclasses import replace
from typing import Any

from bellpull.messages import RepoRef
from bellpull.records.observations import JenkinsSnapshot
from bellpull.replies.markup import clipped
from bellpull.replies.redaction import Redactor
from bellpull.services import Services

_REASON_BYTES = 200


def redactor_for(services: Services, repo: RepoRef, with_webhook_secret: bool = False) -> Redactor:
    """Returns a redactor for our credentials, known kinds of token, and the repository's `redact` patterns.

    The dispatcher may not read the webhook's secret, so only the poller can ask for that to be hidden too.
    """
    settings = services.settings(repo)
    secrets = [str(value) for key, value in services.secrets.get("github").items() if key != "app_id"]
    secrets += services.github.tokens()
    secrets += [form for login in services.secrets.get("jenkins").values() for form in _secrets_in(login)]
    if with_webhook_secret:
        secrets += map(str, services.secrets.get("webhook").values())
    return Redactor(secrets, settings.redact if settings else ())


def redacted_snapshot(services: Services, repo: RepoRef, snapshot: JenkinsSnapshot) -> JenkinsSnapshot:
    """Returns the snapshot with Jenkins's reasons for a wait and for an abort redacted and clipped."""
    has_wait_reason = any(item.why for item in snapshot.items)
    has_abort_reason = any(build.aborted_by for build in snapshot.builds)
    if not has_wait_reason and not has_abort_reason:
        return snapshot
    redact = redactor_for(services, repo)

    def publishable(text: str | None) -> str | None:
        return clipped(redact(text), _REASON_BYTES) if text else None

    return replace(
        snapshot,
        items=tuple(item.replace(why=publishable(item.why)) for item in snapshot.items),
        builds=tuple(build.replace(aborted_by=publishable(build.aborted_by)) for build in snapshot.builds),
    )


def _secrets_in(login: Any) -> list[str]:
    """Returns the token of a Jenkins login, both as basic authentication joins it to the user and alone."""
    if not isinstance(login, dict):
        return []
    return [f"{login.get('user')}:{login.get('token')}", str(login.get("token"))]
