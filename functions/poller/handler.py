"""Lambda entry point: the one-minute schedule, and the ticks and details queues."""

import gc
from functools import cache
from typing import Any

from pydantic import TypeAdapter

from bellpull.messages import Collect, ForPoller
from bellpull.services import Services

from .collect import collect
from .recovery import recover
from .tick import schedule_ticks, tick

_MESSAGE: TypeAdapter[ForPoller] = TypeAdapter(ForPoller)


@cache
def _services() -> Services:
    # A large tick makes many objects and no cycles. Looking for them would take a quarter of its time.
    gc.set_threshold(100_000)
    return Services.from_environment()


def handle(event: dict[str, Any], context: object, services: Services | None = None) -> None:
    services = services or _services()
    if "Records" not in event:
        schedule_ticks(services)
        recover(services)
    for record in event.get("Records", []):
        message = _MESSAGE.validate_json(record["body"])
        if isinstance(message, Collect):
            collect(services, message)
        else:
            tick(services, message)
