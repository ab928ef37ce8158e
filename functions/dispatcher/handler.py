"""Lambda entry point: the commands queue, one message at a time."""

from functools import cache
from typing import Any

from pydantic import TypeAdapter

from bellpull.deadline import Deadline
from bellpull.messages import DispatcherMessage
from bellpull.services import Services

from .dispatch import dispatch

_MESSAGE: TypeAdapter[DispatcherMessage] = TypeAdapter(DispatcherMessage)
_services = cache(Services.from_environment)


def handle(event: dict[str, Any], context: object, services: Services | None = None) -> None:
    services = services or _services()
    deadline = Deadline.of(context, services.clock)
    services.refresh_config()
    for record in event["Records"]:
        dispatch(services, _MESSAGE.validate_json(record["body"]), deadline)
