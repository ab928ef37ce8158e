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
    """Hides our credentials, known kinds of token, and the repository's `redact` patterns.

    The dispatcher may not read the webhook's secret, so only the poller can ask for that to be hidden too.
    """
    settings = services.settings(repo)
    secrets = [str(value) for key, value in services.secrets.get("github").items() if key != "app_id"]
    secrets += services.github.tokens()
    secrets += [form for login in services.secrets.get("jenkins").values() for form in _forms_of(login)]
    if with_webhook_secret:
        secrets += map(str, services.secrets.get("webhook").values())
    return Redactor(secrets, settings.redact if settings else ())


def redacted_snapshot(services: Services, repo: RepoRef, seen: JenkinsSnapshot) -> JenkinsSnapshot:
    """With Jenkins's reasons for a wait and for an abort made fit to publish."""
    if not any(item.why for item in seen.items) and not any(build.aborted_by for build in seen.builds):
        return seen
    redact = redactor_for(services, repo)

    def fit(text: str | None) -> str | None:
        return clipped(redact(text), _REASON_BYTES) if text else None

    return replace(
        seen,
        items=tuple(item.replace(why=fit(item.why)) for item in seen.items),
        builds=tuple(build.replace(aborted_by=fit(build.aborted_by)) for build in seen.builds),
    )


def _forms_of(login: Any) -> list[str]:
    if not isinstance(login, dict):
        return []
    return [f"{login.get('user')}:{login.get('token')}", str(login.get("token"))]
