"""Lambda entry point: the dashboard's own HTTP API."""

from functools import cache
from typing import Any

from bellpull.services import Services

from .site import Site

_services = cache(Services.from_environment)


def handle(event: dict[str, Any], context: Any, services: Services | None = None) -> dict[str, Any]:
    services = services or _services()
    services.refresh_config()
    if not services.config.dashboard:
        return {"statusCode": 404, "headers": {"Content-Type": "text/plain"}, "body": "Not found\n"}
    return Site(services, services.config.dashboard).respond(event, context)
