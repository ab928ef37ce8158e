"""Structured logs and embedded-format metrics."""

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
    "Faults",
]

logger = Logger(service="bellpull")


@contextmanager
def correlated(correlation_id: str) -> Iterator[None]:
    """Tags this thread's log lines. A trigger's id is the same from the webhook to the last comment."""
    outer = logger.thread_safe_get_current_keys().get("correlation_id")
    logger.thread_safe_append_keys(correlation_id=correlation_id)
    try:
        yield
    finally:
        logger.thread_safe_append_keys(correlation_id=outer)


@contextmanager
def log_and_continue(what: str) -> Iterator[None]:
    """Keeps one record's or one job's fault from the others. The sweep comes back to it."""
    try:
        yield
    except Exception:
        logger.exception(f"{what} failed")
        # The invocation succeeds, so Lambda's own count of errors misses this.
        emit_metric("Faults")


def emit_metric(metric: Metric, value: float = 1, **facts: str) -> None:
    """Each set of dimensions is billed, so there is one. `facts` can be queried in the logs."""
    # Imported here because the parser has no metrics, and its cold start is short.
    from aws_lambda_powertools.metrics import EphemeralMetrics

    metrics = EphemeralMetrics(namespace=NAMESPACE, service=os.environ.get("BELLPULL_STACK", "bellpull"))
    metrics.add_metric(metric, "Seconds" if metric.startswith("Seconds") else "Count", value)
    if correlation_id := logger.thread_safe_get_current_keys().get("correlation_id"):
        facts["correlation_id"] = correlation_id
    for key, fact in facts.items():
        metrics.add_metadata(key, fact)
    # One write, so that lines from several threads cannot interleave.
    print(json.dumps(metrics.serialize_metric_set()) + "\n", end="", flush=True)
