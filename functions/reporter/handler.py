"""Lambda entry point: the reports queue, one message at a time."""

from functools import cache
from typing import Any

from bellpull.deadline import Deadline
from bellpull.messages import SyncGitHub
from bellpull.services import Services

from .report import report

_services = cache(Services.from_environment)


def handle(event: dict[str, Any], context: object, services: Services | None = None) -> None:
    services = services or _services()
    deadline = Deadline.of(context, services.clock)
    services.refresh_config()
    for record in event["Records"]:
        report(services, SyncGitHub.model_validate_json(record["body"]), deadline)
