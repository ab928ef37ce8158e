"""The audit trail: each commit that was passed untested, each change to who may run, and each pause."""

import heapq
from collections.abc import Iterable

from pydantic import Field

from bellpull.aws.store import Store
from bellpull.messages import Commented, RepoRef
from bellpull.records.operation import OPERATIONS, Operation, operation_sort_key
from bellpull.records.request import Request
from bellpull.views.base import RequestView, View, request_view, utc_time
from bellpull.views.paging import Page, newest_first, take_page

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
    """One audited command. Its `url` leads to where the command was given.

    An operator's action has no `url`, and its `repo` is `*` if it applies to them all.
    """

    #: The text of `--comment`, or the message of a pause.
    reason: str | None
    #: The pull request's author, whom `allow` or `revoke` was about.
    grantee: str | None = Field(alias="for")
    reused: tuple[ReusedRun, ...]
    #: The pipelines that a `skip` or a `reuse-pipeline` passed untested.
    pipelines: tuple[str, ...]


def list_audit_entries(
    store: Store, repos: Iterable[RepoRef], pull: int | None = None
) -> Iterable[AuditEntry]:
    """Yields the audited commands that took effect and the operators' actions, newest first."""
    audited = newest_first(store, repos, lambda _number, verb: verb in _AUDITED_VERBS)
    commands = (
        _entry(request) for request in audited if request.took_effect and pull in (None, request.pull)
    )
    operations = list(store.partition(Operation, OPERATIONS)) if pull is None else []
    return _merged(commands, operations)


def audit_page(store: Store, repo: RepoRef, before: int | None = None) -> Page[AuditEntry]:
    """Returns the entries from before that time, for a reader of the repository. Operators are not named."""
    page = take_page(
        store,
        store.listed_by_time(repo.id, before),
        position=lambda entry: entry.at,
        may_match=lambda entry: entry.verb in _AUDITED_VERBS,
        matches=lambda request: request.took_effect,
    )
    span = operation_sort_key(page.before or 0), operation_sort_key(before) if before is not None else "~"
    operations = [
        operation.replace(by=None)
        for operation in store.partition(Operation, OPERATIONS, between=span)
        if operation.at != before
    ]
    return Page(list(_merged(map(_entry, page.rows), operations)), page.before)


def _merged(commands: Iterable[AuditEntry], operations_oldest_first: list[Operation]) -> Iterable[AuditEntry]:
    operations = map(_operation_entry, reversed(operations_oldest_first))
    return heapq.merge(commands, operations, key=lambda entry: entry.at, reverse=True)


def _operation_entry(operation: Operation) -> AuditEntry:
    return AuditEntry(
        repo="*",
        number=None,
        at=utc_time(operation.at),
        command=operation.command,
        by=operation.by,
        pull=None,
        commit=None,
        base=None,
        url="",
        reason=operation.message,
        grantee=None,
        reused=(),
        pipelines=(),
    )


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
