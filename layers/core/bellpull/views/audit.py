"""The audit trail: each commit that was passed untested, each grant, and what operators did."""

import heapq
from collections.abc import Iterable

from pydantic import Field

from bellpull.aws.settings_table import SettingsVersion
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

    #: The text of `--comment`, the message of a pause, or what a version of the settings changed.
    reason: str | None
    #: The pull request's author, whom `allow` or `revoke` was about.
    grantee: str | None = Field(alias="for")
    reused: tuple[ReusedRun, ...]
    #: The pipelines that a `skip` or a `reuse-pipeline` passed untested, or the one that was paused.
    pipelines: tuple[str, ...]


def list_audit_entries(
    store: Store, repos: Iterable[RepoRef], pull: int | None = None, versions: Iterable[SettingsVersion] = ()
) -> Iterable[AuditEntry]:
    """Yields the audited commands that took effect and the operators' actions, newest first.

    `versions` are those of the settings, newest first.
    """
    repos = list(repos)
    audited = newest_first(store, repos, lambda _number, verb: verb in _AUDITED_VERBS)
    commands = (
        _entry(request) for request in audited if request.took_effect and pull in (None, request.pull)
    )
    if pull is not None:
        return commands
    operations = _operation_entries(store.partition(Operation, OPERATIONS), repos)
    return _merged(commands, operations, map(_version_entry, versions))


def audit_page(
    store: Store, repo: RepoRef, pipelines: Iterable[str], before: int | None = None
) -> Page[AuditEntry]:
    """Returns the entries from before that time, for a reader of the repository that has these pipelines.

    Operators are not named, and nor are the pipelines of other repositories.
    """
    own_pipelines = {None, *map(str.lower, pipelines)}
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
        if operation.at != before and (operation.scope.repo or operation.scope.pipeline in own_pipelines)
    ]
    entries = _merged(map(_entry, page.rows), _operation_entries(operations, [repo]))
    return Page(list(entries), page.before)


def _merged(*newest_first_each: Iterable[AuditEntry]) -> Iterable[AuditEntry]:
    return heapq.merge(*newest_first_each, key=lambda entry: entry.at, reverse=True)


def _operation_entries(oldest_first: Iterable[Operation], repos: list[RepoRef]) -> list[AuditEntry]:
    """Returns the entries of the operations that concern any of these repositories, newest first."""
    repo_ids = {repo.id for repo in repos}
    return [
        _operators_entry(operation.at, operation.command, operation.by, operation.message).replace(
            repo=scope.repo.name if scope.repo else "*", pipelines=(scope.pipeline,) if scope.pipeline else ()
        )
        for operation in reversed(list(oldest_first))
        if (scope := operation.scope).repo is None or scope.repo.id in repo_ids
    ]


def _version_entry(version: SettingsVersion) -> AuditEntry:
    command = "config push" if version.restores is None else "config rollback"
    reason = f"Version {version.number}. {version.fault or version.summary}"
    return _operators_entry(version.at, command, version.by, reason)


def _operators_entry(at: float, command: str, by: str | None, reason: str | None) -> AuditEntry:
    return AuditEntry(
        repo="*",
        number=None,
        at=utc_time(at),
        command=command,
        by=by,
        pull=None,
        commit=None,
        base=None,
        url="",
        reason=reason,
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
