"""Lambda entry point: the reports queue, one message at a time."""

from functools import cache
from typing import Any

from bellpull.messages import Tell
from bellpull.services import Services

from .report import report

_services = cache(Services.from_environment)


def handle(event: dict[str, Any], context: object, services: Services | None = None) -> None:
    for record in event["Records"]:
        report(services or _services(), Tell.model_validate_json(record["body"]))
