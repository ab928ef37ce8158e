"""What the `history` and `number` indexes hold of a request: enough to pass over it without reading it."""

from typing import Any, NamedTuple, Self

from bellpull.messages import Key
from bellpull.records.request import Request


class ListedRequest(NamedTuple):
    """An entry of either index."""

    key: Key
    number: int | None
    verb: str
    #: Only `history` has the time, in whole seconds.
    at: int | None
    #: Only `number` has these two, and not for a request that the first release wrote last.
    actor: str | None
    result: str | None

    @classmethod
    def from_item(cls, item: dict[str, Any]) -> Self:
        text = {name: value.get("S") or value.get("N") for name, value in item.items()}
        return cls(
            key=(text["pk"], text["sk"]),
            number=int(text["number"]) if "number" in text else None,
            verb=text["command"] or "",
            at=int(text["at"].partition("/")[0]) if "at" in text else None,
            actor=text.get("actor"),
            result=text.get("result"),
        )


def listing_attributes(request: Request) -> dict[str, Any]:
    """Returns the attributes that put a request in the two indexes."""
    attributes = {
        "history": {"S": str(request.repo.id)},
        "at": {"S": f"{time_sort_key(request.trigger.at)}/{request.number or 0:09}"},
        "command": {"S": request.verb},
    }
    if request.number:
        attributes["number"] = {"N": str(request.number)}
        attributes["actor"] = {"S": (request.trigger.actor or "").lower()}
        attributes["result"] = {"S": request.result}
    return attributes


def time_sort_key(at: float) -> str:
    """Returns the time in whole seconds, padded so that it sorts as text."""
    return f"{at:012.0f}"
