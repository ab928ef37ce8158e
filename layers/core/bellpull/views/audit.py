"""The audit trail: each commit that was passed untested, and each change to who may run."""

from collections.abc import Iterable

from pydantic import Field

from bellpull.aws.store import Store
from bellpull.messages import Commented, RepoRef
from bellpull.records.request import Request
from bellpull.views.base import RequestView, View, request_view
from bellpull.views.paging import Page, newest_first, positions_in, take_page

_ACCESS_VERBS = ("allow", "revoke")
_AUDITED_VERBS = ("skip", "reuse-pipeline", *_ACCESS_VERBS)


class ReusedRun(View):
    """The earlier pass that `reuse-pipeline` relied on for one pipeline."""

    pipeline: str
    number: int
    commit: str
    #: How the head differed from that commit, as in `Evidence.kind`.
    evidence: str


class AuditEntry(RequestView):
    """One audited command. Its `url` leads to where the command was given."""

    #: The text of `--comment`.
    reason: str | None
    #: The pull request's author, whom `allow` or `revoke` was about.
    grantee: str | None = Field(alias="for")
    reused: tuple[ReusedRun, ...]
    #: The pipelines that a `skip` or a `reuse-pipeline` passed untested.
    pipelines: tuple[str, ...]


def list_audit_entries(
    store: Store,
    repos: Iterable[RepoRef],
    *,
    pull: int | None = None,
    limit: int | None = None,
    cursor: str | None = None,
) -> Page[AuditEntry]:
    """Returns a page of the audited commands that took effect, newest first. Raises `InvalidCursor`."""
    after = positions_in(cursor)
    audited = newest_first(store, repos, lambda _number, verb: verb in _AUDITED_VERBS, after)
    matching = (request for request in audited if request.took_effect and pull in (None, request.pull))
    return take_page(matching, _entry, limit, after)


def _entry(request: Request) -> AuditEntry:
    given_at = request.trigger.url if isinstance(request.trigger, Commented) else request.url
    reason = request.command.options.get("comment") if request.command else None
    return AuditEntry(
        **dict(request_view(request).replace(url=given_at)),
        reason=None if reason is None else str(reason),
        grantee=request.variables.get("author") if request.verb in _ACCESS_VERBS else None,
        reused=_reused_runs(request),
        pipelines=tuple(run.pipeline for run in request.runs if run.progress in ("skipped", "reused")),
    )


def _reused_runs(request: Request) -> tuple[ReusedRun, ...]:
    return tuple(
        ReusedRun(
            pipeline=run.pipeline,
            number=outcome.reused.number,
            commit=outcome.reused.sha,
            evidence=outcome.evidence.kind if outcome.evidence else "unknown",
        )
        for run in request.runs
        if (outcome := run.outcome) and outcome.reused
    )
