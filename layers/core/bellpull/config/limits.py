"""The limits that keep a request within one DynamoDB item, and its statuses within what GitHub takes."""

import json
from collections.abc import Iterable
from typing import Any, Protocol

MAX_PIPELINES = 100
MAX_CONTEXT_CHARACTERS = 200
#: A job's path is part of some sort keys, which hold 1,024 bytes.
MAX_JOB_BYTES = 500
#: An item holds 400 kB. Some 50 kB are kept for the timeline, the posts and the names of reused stages.
MAX_REQUEST_BYTES = 345_000
#: The runs of all pipelines may take this much of a request, which leaves room for a command with long lists.
MAX_PLAN_BYTES = 310_000
#: These settings have done their work once a run is accepted, so it does not store them.
NOT_IN_A_PLAN = {"labels", "branches", "paths", "kind", "checkout_strategy", "untrusted_forks"}
#: A run stores this much besides its plan and its job's path.
_RUN_BYTES = 900
#: Each build that a run retried adds this much, besides the job's path.
_RETRY_BYTES = 290


class _Plan(Protocol):
    """A pipeline's settings, as configured or as a run keeps them."""

    @property
    def job(self) -> str: ...
    @property
    def infrastructure_retries(self) -> int: ...
    @property
    def flaky_retries(self) -> int: ...
    def model_dump_json(self, *, exclude: Any, exclude_none: bool) -> str: ...


def plan_bytes(pipelines: Iterable[_Plan]) -> int:
    """Returns an estimate of the most bytes that runs of these pipelines can add to their request."""
    total = 0
    for pipeline in pipelines:
        job_bytes = len(json.dumps(pipeline.job))
        total += len(pipeline.model_dump_json(exclude=NOT_IN_A_PLAN, exclude_none=True).encode())
        retries = max(pipeline.infrastructure_retries, pipeline.flaky_retries)
        total += _RUN_BYTES + job_bytes + retries * (_RETRY_BYTES + job_bytes)
    return total
