"""Structured logs, and metrics in CloudWatch's embedded format."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from aws_lambda_powertools import Logger

NAMESPACE = "Bellpull"

Metric = Literal[
    "Commands",
    "Outcomes",
    "SecondsToAcknowledge",
    "SecondsToTrigger",
    "SecondsToReport",
    "Ticks",
    "OverdueRecords",
    "JenkinsUnreachable",
    "CredentialsRefused",
    "GitHubQuotaLow",
    "SettingsIgnored",
    "Faults",
]

logger = Logger(service="bellpull")


@contextmanager
def correlated(correlation_id: str) -> Iterator[None]:
    """Tags this thread's log lines and metrics with an id.

    Callers pass a trigger's id, which is the same from the webhook to the last comment.
    """
    outer_id = logger.thread_safe_get_current_keys().get("correlation_id")
    logger.thread_safe_append_keys(correlation_id=correlation_id)
    try:
        yield
    finally:
        logger.thread_safe_append_keys(correlation_id=outer_id)


@contextmanager
def log_and_continue(what: str) -> Iterator[None]:
    """Logs and counts any exception, and does not raise it.

    That keeps a fault in one record or job from stopping work on the others. The sweep retries what failed.
    """
    try:
        yield
    except Exception:
        logger.exception(f"{what} failed")
        # The invocation succeeds, so Lambda's own count of errors misses this.
        emit_metric("Faults")


def emit_metric(metric: Metric, value: float = 1, **facts: str) -> None:
    """Writes a metric to the log, from which CloudWatch takes it.

    CloudWatch bills each set of dimensions, so `facts` are not dimensions. They can be queried in the logs.
    """
    # The parser function emits no metrics, so importing this here keeps its cold start short.
    from aws_lambda_powertools.metrics import EphemeralMetrics

    metrics = EphemeralMetrics(namespace=NAMESPACE, service=os.environ.get("BELLPULL_STACK", "bellpull"))
    metrics.add_metric(metric, "Seconds" if metric.startswith("Seconds") else "Count", value)
    if correlation_id := logger.thread_safe_get_current_keys().get("correlation_id"):
        facts["correlation_id"] = correlation_id
    for key, fact in facts.items():
        metrics.add_metadata(key, fact)
    # The line and its end go out in one write, so that lines from several threads cannot interleave.
    print(json.dumps(metrics.serialize_metric_set()) + "\n", end="", flush=True)
