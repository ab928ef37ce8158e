"""Lambda entry point: the commands queue, one message at a time."""

from functools import cache
from typing import Any

from pydantic import TypeAdapter

from bellpull.messages import ForDispatcher
from bellpull.services import Services

from .dispatch import dispatch

_MESSAGE: TypeAdapter[ForDispatcher] = TypeAdapter(ForDispatcher)
_services = cache(Services.from_environment)


def handle(event: dict[str, Any], context: object, services: Services | None = None) -> None:
    for record in event["Records"]:
        dispatch(services or _services(), _MESSAGE.validate_json(record["body"]))
