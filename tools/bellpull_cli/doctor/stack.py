"""Checks of the stack: its status, dead letters, alarms, Lambda's concurrency, the pause and the secrets."""

from collections.abc import Iterable, Mapping
from typing import Any

from bellpull.aws.secrets import SecretName
from bellpull.records.pause import Pause

from ..errors import CannotRun
from ..operating import pausing
from ..operating.connection import aws_errors
from ..operating.jenkins_login import has_user_and_token
from ..operating.redrive import QUEUES, dead_letters
from ..operating.stack import Stack
from ..stack.template import template
from .findings import FindingCollector

_READ_EVENTS = "Read the stack's events in CloudFormation, remove the cause, and run `sam deploy`."
_RUN_SETUP = "Run `bellpull setup`."
#: The commands, ticks and details queues can each keep `JenkinsConcurrency` invocations busy.
_CAPPED_QUEUES = 3
#: Room for the parser and the reporter, which have no cap, to take a burst of webhooks.
_BURST_ROOM = 50


def check_stack(notes: FindingCollector, stack: Stack) -> None:
    _check_status(notes, stack.status)
    with notes.attempt("dead letters"):
        _check_dead_letters(notes, stack)
    with notes.attempt("alarms"):
        _check_alarms(notes, stack)
    if not stack.embedded:
        with notes.attempt("Lambda concurrency"):
            _check_concurrency(notes, stack)
    with notes.attempt("pause"):
        _check_pauses(notes, stack)


def _check_pauses(notes: FindingCollector, stack: Stack) -> None:
    pauses = pausing.pauses(stack.store.load(Pause()))
    for pause in pauses:
        fix = f"Run `{pausing.resume_command(pause.scope)}`."
        notes.warn("pause", f"{pausing.in_words(pause.scope)} is paused: {pause.message}", fix)
    if not pauses:
        notes.ok("pause", "CI is not paused.")


def _check_status(notes: FindingCollector, status: str) -> None:
    if status in ("CREATE_COMPLETE", "UPDATE_COMPLETE", "IMPORT_COMPLETE"):
        notes.ok("status", status)
    elif status == "UPDATE_ROLLBACK_COMPLETE":
        notes.warn(
            "status", f"{status}: the last deploy failed, and the one before it is running.", _READ_EVENTS
        )
    elif status.endswith("IN_PROGRESS") and status.startswith(("CREATE", "UPDATE")):
        notes.warn("status", status, "Wait for the deploy to end, and check again.")
    else:
        notes.fail("status", status, _READ_EVENTS)


def _check_dead_letters(notes: FindingCollector, stack: Stack) -> None:
    counts = {queue: sum(dead_letters(stack, queue)) for queue in QUEUES}
    if waiting := ", ".join(f"{count} from {queue}" for queue, count in counts.items() if count):
        fix = "Find the cause in the functions' logs and remove it. Then run `bellpull redrive`."
        notes.fail("dead letters", f"{waiting}.", fix)
    else:
        notes.ok("dead letters", "None.")


def _check_alarms(notes: FindingCollector, stack: Stack) -> None:
    names = [
        resource.id for resource in stack.resources.values() if resource.kind == "AWS::CloudWatch::Alarm"
    ]
    if stack.embedded:
        notes.unchecked("alarms", "`serve` does not raise them.")
        return
    if not names:
        notes.unchecked("alarms", "The stack has none.")
        return
    pages = stack.client("cloudwatch").get_paginator("describe_alarms").paginate(AlarmNames=names)
    alarms = {alarm["AlarmName"]: alarm for page in pages for alarm in page["MetricAlarms"]}
    firing = [alarm for alarm in alarms.values() if alarm["StateValue"] == "ALARM"]
    for alarm in firing:
        fix = alarm.get("AlarmDescription") or "See its entry in docs/runbook.md."
        notes.fail("alarms", f"{alarm['AlarmName']} is firing. {alarm.get('StateReason', '')}".strip(), fix)
    if undecided := [name for name in names if alarms.get(name, {}).get("StateValue") not in ("OK", "ALARM")]:
        notes.unchecked("alarms", f"CloudWatch has no verdict on {', '.join(undecided)}.")
    elif not firing:
        notes.ok("alarms", f"None of {len(names)} is firing.")


def _check_concurrency(notes: FindingCollector, stack: Stack) -> None:
    default = template()["Parameters"]["JenkinsConcurrency"]["Default"]
    per_queue = int(stack.parameters.get("JenkinsConcurrency", default))
    needed = _CAPPED_QUEUES * per_queue + _BURST_ROOM
    limits = stack.client("lambda").get_account_settings()["AccountLimit"]
    unreserved = limits["UnreservedConcurrentExecutions"]
    if unreserved >= needed:
        notes.ok("Lambda concurrency", f"The account has {unreserved} unreserved.")
        return
    notes.warn(
        "Lambda concurrency",
        f"The account has {unreserved} unreserved, and the stack needs about {needed} in a burst."
        " A throttled parser loses webhooks.",
        "In Service Quotas, ask for more of Lambda's Concurrent executions in this region.",
    )


def check_secrets(
    notes: FindingCollector, stack: Stack, servers: Iterable[str]
) -> dict[SecretName, Mapping[str, Any]]:
    """Checks the three secrets that every stack has, and returns those that can be tried."""
    usable: dict[SecretName, Mapping[str, Any]] = {}
    names: tuple[SecretName, ...] = ("webhook", "github", "jenkins")
    for name in names:
        check = f"{name} secret"
        try:
            with aws_errors():
                secret = stack.secret(name)
        except CannotRun as error:
            # This is a failure, since without the secret the checks that matter most are all left out.
            notes.fail(check, str(error), "It must hold a JSON object, and you need GetSecretValue on it.")
            continue
        lacking = _missing_part(name, secret, servers)
        if lacking:
            notes.fail(check, f"It lacks {lacking}.", _RUN_SETUP)
        elif name == "webhook" and secret.get("previous"):
            fix = "Finish with `bellpull rotate-webhook-secret`, and then add --retire."
            notes.warn(check, "The previous secret is still accepted.", fix)
        else:
            notes.ok(check, "Set.")
        # An incomplete Jenkins secret can still be tried on the servers that it does cover.
        if not lacking or name == "jenkins":
            usable[name] = secret
    return usable


def _missing_part(name: SecretName, secret: Mapping[str, Any], servers: Iterable[str]) -> str | None:
    """Returns what the secret lacks, in words, or None if it is complete."""
    if name == "webhook":
        return None if secret.get("current") else "a `current` value"
    if name == "github":
        needed = ("app_id", "private_key") if "app_id" in secret else ("token",)
        return None if all(secret.get(key) for key in needed) else "a token, or an App's id and key"
    if missing := [server for server in servers if not has_user_and_token(secret.get(server))]:
        return f"a user and token for {', '.join(missing)}"
    return None if secret else "a user and token for each server"
