"""Keeps the Python names of the first release working, each with a `DeprecationWarning`.

Later names are internal, so a row is added only when a name of that release moves again. An import hook
applies the table to a module as it is loaded, so nothing is imported for the sake of an alias.
"""

import importlib
import pkgutil
import sys
import warnings
from collections.abc import Sequence
from functools import partial
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

#: By module: each former name, and what it is today.
#:
#: - `"*"` is the module that has taken over all its other names. A module with this row has no file.
#: - `"Name"` is a function, class or constant. It is `"NewName"` in that same module, or `"module:NewName"`.
#: - `"Class.member"` is a method or property, listed under the class's module and name of today. It is
#:   `"new_member"`, or a `"module:function"` that takes the instance as its first argument.
ALIASES: dict[str, dict[str, str]] = {
    "bellpull.advance": {
        "*": "bellpull.engine.advance",
        "START_SECONDS": "bellpull.deprecated:START_SECONDS",
        "Tracked": "bellpull.deprecated:Tracked",
        "WORK_SECONDS": "bellpull.deprecated:WORK_SECONDS",
    },
    "bellpull.aws": {"Aws": "bellpull.aws.clients:AwsClients"},
    "bellpull.commands.checks": {"*": "bellpull.commands.validation", "checked": "validate_command"},
    "bellpull.commands.errors": {"unknown": "unknown_name"},
    "bellpull.commands.likeness": {"*": "bellpull.commands.similarity"},
    "bellpull.commands.printing": {"printed": "format_command"},
    "bellpull.commands.reader": {
        "DASHES": "bellpull.commands.syntax:DASHES",
        "Reader.flag": "read_flag",
        "Reader.list_value": "read_list",
        "Reader.respelled": "reread_as_one_of",
        "Reader.rest": "rest_of_line",
        "Reader.single_value": "read_single_value",
        "Reader.text_value": "read_text",
        "Reader.word": "read_word",
        "SPACE": "bellpull.commands.syntax:SPACE",
        "spelling": "bellpull.commands.syntax:normalize_name",
    },
    "bellpull.config.model": {
        "Config.repo": "bellpull.deprecated:repo_settings",
        "Name": "bellpull.config.field_types:Name",
        "Pattern": "bellpull.config.field_types:Pattern",
        "Pipeline": "bellpull.config.pipeline:Pipeline",
        "Repo.names_bot": "lists_bot",
        "ServerUrl": "bellpull.config.field_types:ServerUrl",
        "Url": "bellpull.config.field_types:Url",
        "plain_url": "bellpull.config.field_types:plain_url",
    },
    "bellpull.github": {"Hopeless": "bellpull.github.errors:PermanentlyRejected"},
    "bellpull.github.api": {
        "Hopeless": "bellpull.github.errors:PermanentlyRejected",
        "RateLimited": "bellpull.github.errors:RateLimited",
    },
    "bellpull.github.models": {"PullRequest.as_seen": "to_observation"},
    "bellpull.github.shapes": {"*": "bellpull.github.models"},
    "bellpull.github.signing": {"signed": "app_jwt"},
    "bellpull.hearing": {"*": "bellpull.rules.comments", "heard": "command_in"},
    "bellpull.http": {
        "Answer": "Response",
        "MAX_ANSWER_BYTES": "MAX_RESPONSE_BYTES",
        "Shape": "Model",
        "Unknown": "OutcomeUnknown",
    },
    "bellpull.jenkins": {"Refusal": "bellpull.jenkins.api:JenkinsRejected"},
    "bellpull.jenkins.api": {
        "Jenkins.as_seen": "to_observation",
        "Jenkins.check": "bellpull.deprecated:check_job",
        "Refusal": "JenkinsRejected",
        "Starting": "JenkinsStarting",
    },
    "bellpull.jenkins.models": {"Build.as_seen": "to_observation", "Item.as_seen": "to_observation"},
    "bellpull.jenkins.shapes": {"*": "bellpull.jenkins.models", "Shape": "JenkinsModel"},
    "bellpull.jenkins.survey": {
        "*": "bellpull.deprecated",
        "QueueLook": "bellpull.jenkins.cached_queue:CachedQueue",
    },
    "bellpull.lookups": {
        "*": "bellpull.engine.queries",
        "PREDECESSOR_WAIT": "bellpull.rules.reuse:PREDECESSOR_WAIT",
        "awaited": "awaited_runs",
        "live": "live_requests",
        "reuse_for": "bellpull.engine.reuse:reuse_for",
        "standings": "bellpull.deprecated:status_candidates",
        "waiting_on": "requests_unblocked_by",
    },
    "bellpull.messages": {
        "Collect": "CollectBuild",
        "ForDispatcher": "DispatcherMessage",
        "ForPoller": "PollerMessage",
        "GroupChanged": "MergeGroupChanged",
        "Pressed": "RerunRequested",
        "Resume": "ResumeRequest",
        "Tell": "SyncGitHub",
    },
    "bellpull.progress": {
        "*": "bellpull.engine.transitions",
        "Superseded": "StaleDecision",
        "conclude_unread": "end_without_details",
        "record": "save_run",
        "settle_kill": "bellpull.engine.kills:settle_kill",
    },
    "bellpull.prompting": {"*": "bellpull.engine.notify", "tell": "notify_reporter"},
    "bellpull.queues": {"*": "bellpull.aws.queues"},
    "bellpull.records.commit": {"Commit.claimed_by": "with_claims_of"},
    "bellpull.records.failure_history": {"FailureHistory.label": "bellpull.deprecated:label_failure"},
    "bellpull.records.request": {
        "Request.answering": "with_answer",
        "Request.effective": "took_effect",
        "Request.needs_telling": "needs_reporting",
        "Request.noting": "with_event",
        "Request.on_record": "is_listed",
        "Request.owed": "pending_posts",
        "Request.sibling": "sibling_key",
    },
    "bellpull.records.run": {"Run.may_occupy_jenkins": "needs_slot", "Run.needs_look": "needs_polling"},
    "bellpull.records.slot_queue": {
        "SlotQueue.admits": "has_free_slot_for",
        "SlotQueue.held_by": "with_holder",
        "SlotQueue.joined_by": "with_waiting",
        "SlotQueue.left_by": "without",
    },
    "bellpull.records.stage_results": {
        "StageResults.adding": "with_build",
        "StageResults.doubting": "cleared",
    },
    "bellpull.records.subject": {
        "Subject.absorbing": "with_results_of",
        "Subject.following": "with_live_request",
        "Subject.marked": "with_cancel_marker",
    },
    "bellpull.replies.answers": {
        "line_full": "slot_queue_full",
        "misread": "invalid_command",
        "overtaken": "grant_already_replaced",
        "undecided": "github_kept_failing",
        "unproven": "head_unproven",
    },
    "bellpull.replies.comments": {"run_report": "bellpull.replies.run_reports:run_report"},
    "bellpull.replies.faults": {"explained_for": "explanation_for_run"},
    "bellpull.replies.help": {"who": "access_requirement"},
    "bellpull.replies.markup": {"plain": "escaped"},
    "bellpull.replies.redaction": {"without_noise": "bellpull.rules.excerpts:without_noise"},
    "bellpull.replies.standing": {"*": "bellpull.replies.status_answer", "Snapshot": "RunSnapshot"},
    "bellpull.replies.verdicts": {"next_step": "bellpull.replies.advice:next_step", "verdict": "headline"},
    "bellpull.rules.status": {"StatusCandidate.void": "base_changed"},
    "bellpull.runs": {"*": "bellpull.records"},
    "bellpull.runs.commit": {
        "*": "bellpull.records.commit",
        "Published": "PublishedStatus",
        "State": "StatusState",
    },
    "bellpull.runs.history": {
        "*": "bellpull.records.failure_history",
        "ELSEWHERE_FOR": "bellpull.rules.flakes:ELSEWHERE_FOR",
        "FLAKY_FOR": "bellpull.rules.flakes:FLAKY_FOR",
        "Failure": "FailureOccurrence",
        "History": "FailureHistory",
    },
    "bellpull.runs.line": {
        "*": "bellpull.records.slot_queue",
        "Line": "SlotQueue",
        "MAX_LINE": "MAX_TICKETS",
    },
    "bellpull.runs.operations": {
        "*": "bellpull.records.recovery_cursor",
        "Outage": "bellpull.records.outage:Outage",
        "Pause": "bellpull.records.pause:Pause",
        "WATCHES": "RECOVERY_CURSORS",
        "Watch": "RecoveryCursor",
    },
    "bellpull.runs.parameters": {"*": "bellpull.rules.parameters"},
    "bellpull.runs.record": {
        "*": "bellpull.records.base",
        "DOUBT": "LATE_ARRIVAL_SECONDS",
        "LEASE": "LEASE_SECONDS",
    },
    "bellpull.runs.report": {"*": "bellpull.records.report"},
    "bellpull.runs.request": {"*": "bellpull.records.request"},
    "bellpull.runs.reuse": {
        "*": "bellpull.rules.reuse",
        "Ledger": "bellpull.records.stage_results:StageResults",
        "Stage": "bellpull.records.observations:Stage",
        "StageState": "bellpull.records.observations:StageState",
        "outcomes": "bellpull.rules.proven_stages:passed_by_name",
        "reusable": "bellpull.records.stage_results:reusable_names",
    },
    "bellpull.runs.run": {"*": "bellpull.records.run", "Result": "FullRunResult"},
    "bellpull.runs.seen": {
        "*": "bellpull.records.observations",
        "Cause": "FaultCause",
        "Sighting": "JenkinsSnapshot",
    },
    "bellpull.runs.status": {
        "*": "bellpull.rules.status",
        "Standing": "StatusCandidate",
        "deciding": "deciding_candidate",
    },
    "bellpull.runs.step": {
        "*": "bellpull.rules.step",
        "IN_LINE": "WAITING_FOR_SLOT",
        "MAX_ATTEMPTS": "MAX_TRIGGERS",
        "collected": "after_collection",
        "failed": "end_without_result",
        "leased": "with_trigger_lease",
        "not_delivered": "after_trigger_not_delivered",
        "not_triggered": "after_trigger_not_found",
        "triggered": "after_trigger",
    },
    "bellpull.runs.stopping": {"*": "bellpull.rules.stopping"},
    "bellpull.runs.subject": {"*": "bellpull.records.subject", "Mark": "CancelMarker"},
    "bellpull.secrets": {"*": "bellpull.aws.secrets"},
    "bellpull.store": {"*": "bellpull.aws.store"},
    "bellpull.telemetry": {"about": "correlated", "contained": "log_and_continue", "measure": "emit_metric"},
    "bellpull.templates": {"*": "bellpull.config.templates"},
    "bellpull.value": {"Value.but": "replace"},
    "bellpull_cli.demo.web": {"show": "serve_page"},
    "bellpull_cli.doctor.findings": {
        "Notes": "FindingCollector",
        "failed": "has_failure",
        "show": "bellpull_cli.doctor.printing:print_findings",
    },
    "bellpull_cli.doctor.github": {"NETWORK": "NETWORK_ADVICE"},
    "bellpull_cli.doctor.shapes": {"*": "bellpull_cli.doctor.models"},
    "bellpull_cli.operating.audit": {
        "entries": "bellpull_cli.deprecated:audit_rows",
        "show": "bellpull_cli.deprecated:print_audit_rows",
    },
    "bellpull_cli.operating.flaky": {
        "show": "bellpull_cli.deprecated:print_flaky_rows",
        "worst": "bellpull_cli.deprecated:flaky_rows",
    },
    "bellpull_cli.operating.history": {
        "*": "bellpull.views.paging",
        "basics": "bellpull_cli.deprecated:request_row",
    },
    "bellpull_cli.operating.local": {"*": "bellpull_cli.operating.serve_discovery"},
    "bellpull_cli.operating.needs": {"*": "bellpull_cli.operating.github_needs", "Need": "NeededPermission"},
    "bellpull_cli.operating.options": {"explained": "exit_on_error", "opened": "open_stack"},
    "bellpull_cli.operating.output": {
        "Row": "bellpull_cli.deprecated:Row",
        "minute": "bellpull_cli.deprecated:timestamp_to_the_minute",
        "stamp": "iso_timestamp",
    },
    "bellpull_cli.operating.private": {"*": "bellpull_cli.operating.private_files"},
    "bellpull_cli.operating.runs": {
        "recent": "bellpull_cli.deprecated:run_rows",
        "show": "bellpull_cli.deprecated:print_run_rows",
        "summary": "bellpull_cli.deprecated:run_row",
    },
    "bellpull_cli.operating.text": {"*": "bellpull_cli.operating.escaping", "inert": "escape_controls"},
    "bellpull_cli.operating.timeline": {
        "find": "bellpull_cli.deprecated:find_request",
        "show": "bellpull_cli.deprecated:print_run_detail_row",
        "story": "bellpull_cli.deprecated:run_detail_row",
    },
    "bellpull_cli.setup.choices": {"Choices": "SetupOptions"},
    "bellpull_cli.setup.keepsake": {"*": "bellpull_cli.setup.pending_key", "Keepsake": "PendingAppKey"},
    "bellpull_cli.setup.manifest": {"document": "html_page"},
    "bellpull_cli.stack.tuning": {"*": "bellpull_cli.stack.ministack_patches"},
    "bellpull_cli.standins.github.limits": {"Limits.standing": "primary_quota"},
    "bellpull_cli.standins.jenkins.answers": {"located": "with_location"},
}


#: The packages that had a submodule which has since moved.
_PARENTS = {module.rpartition(".")[0] for module, rows in ALIASES.items() if "*" in rows}


def install() -> None:
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)
    # These two are being imported already, so the hook comes too late for them.
    for package in {"bellpull", "bellpull_cli"} & sys.modules.keys():
        _add_aliases(sys.modules[package])


class _Finder:
    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if name not in ALIASES and name not in _PARENTS:
            return None
        if _has_moved(name):
            return ModuleSpec(name, _Loader(None), is_package=name in _PARENTS)  # type: ignore[arg-type]
        spec = PathFinder.find_spec(name, path)
        if spec:
            spec.loader = _Loader(spec.loader)  # type: ignore[assignment]
        return spec


class _Loader:
    """Adds the aliases to a module after its own loader has run. A module that has moved has no loader."""

    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def create_module(self, spec: ModuleSpec) -> None:
        """Asks for an ordinary module."""

    def exec_module(self, module: ModuleType) -> None:
        if self._loader:
            self._loader.exec_module(module)
        _add_aliases(module)


def _has_moved(module: str) -> bool:
    return "*" in ALIASES.get(module, {})


def _add_aliases(module: ModuleType) -> None:
    rows = ALIASES.get(module.__name__, {})
    vars(module)["__getattr__"] = partial(_resolve, module)
    if "__all__" in vars(module):
        vars(module)["__all__"] = [*module.__all__, *filter(str.isidentifier, rows)]
    for former, current in rows.items():
        class_name, _, member = former.rpartition(".")
        if class_name:
            alias = _MemberAlias(f"{module.__name__}:{former}", current)
            setattr(getattr(module, class_name), member, alias)


def _resolve(module: ModuleType, name: str) -> Any:
    """Python calls this for each name that the module itself lacks."""
    if name == "__all__":
        names = [*vars(module), *_former_names(module.__name__)]
        return [public for public in names if not public.startswith("_")]
    if _has_moved(f"{module.__name__}.{name}"):
        return importlib.import_module(f"{module.__name__}.{name}")
    current = None if name.startswith("__") else _former_names(module.__name__).get(name)
    if not current:
        raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")
    _warn(f"{module.__name__}:{name}", current)
    return pkgutil.resolve_name(current)


def _former_names(module: str) -> dict[str, str]:
    """Returns each name that the module had, with its `module:name` of today."""
    rows = ALIASES.get(module, {})
    successor = rows.get("*", module)
    names = {}
    if _has_moved(module):
        names = {name: f"{successor}:{name}" for name in vars(importlib.import_module(successor))}
    for former, current in rows.items():
        if former.isidentifier():
            names[former] = current if ":" in current else f"{successor}:{current}"
    return names


class _MemberAlias:
    def __init__(self, former: str, current: str) -> None:
        self._former = former
        self._current = current

    def __get__(self, instance: object, owner: type) -> Any:
        _warn(self._former, self._current)
        if ":" in self._current:
            return pkgutil.resolve_name(self._current).__get__(instance, owner)
        return getattr(owner if instance is None else instance, self._current)


def _warn(former: str, current: str) -> None:
    warnings.warn(f"{former} is deprecated. Its name is now {current}.", DeprecationWarning, stacklevel=3)
