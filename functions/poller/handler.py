"""Lambda entry point: the one-minute schedule, and the ticks and details queues."""

import gc
from functools import cache
from typing import Any

from pydantic import TypeAdapter

from bellpull.deadline import Deadline
from bellpull.messages import CollectBuild, PollerMessage
from bellpull.services import Services

from .collect import collect
from .read_early import read_early
from .recovery import recover
from .tick import schedule_ticks, tick

_MESSAGE: TypeAdapter[PollerMessage] = TypeAdapter(PollerMessage)


@cache
def _services() -> Services:
    # A large tick makes many objects and no reference cycles. At the default threshold, the garbage
    # collector's search for cycles would take a quarter of the tick's time.
    gc.set_threshold(100_000)
    return Services.from_environment()


def handle(event: dict[str, Any], context: object, services: Services | None = None) -> None:
    """Handles the messages of a queue, or an event of the schedule, which has no `Records`."""
    services = services or _services()
    deadline = Deadline.of(context, services.clock)
    services.refresh_config()
    if "Records" not in event:
        schedule_ticks(services)
        recover(services, deadline)
    for record in event.get("Records", []):
        message = _MESSAGE.validate_json(record["body"])
        if not isinstance(message, CollectBuild):
            tick(services, message, deadline)
        elif message.early:
            read_early(services, message, deadline)
        else:
            collect(services, message, deadline)
