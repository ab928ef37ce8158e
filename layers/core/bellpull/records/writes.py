"""What kind of write a record needs next, and how much that write matters."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from bellpull.records.base import HOUR, is_due
from bellpull.records.request import Request

WriteKind = Literal["comment", "status", "check", "fold"]

#: The most important comes first.
#:
#: - `green`: a status that takes back a green.
#: - `status`: a final status.
#: - `verdict`: a closing comment, a single reply, or the completion of a check run that was opened.
#: - `correction`: a `pending` that replaces the failure of an earlier run.
#: - `acknowledgement`: the first comment of a command.
#: - `progress`: a run's first `pending`, or the report of a run whose check run was never opened.
#: - `cosmetic`: a second `pending`, opening a check run, or folding.
#: - `untested`: the `pending` of a commit that waits for a maintainer, which any outsider can cause.
WritePriority = Literal[
    "green", "status", "verdict", "correction", "acknowledgement", "progress", "cosmetic", "untested"
]

#: An optional status or check run that has found no room for this long is left out.
OPTIONAL_WAIT = HOUR


class WriteNeed(NamedTuple):
    kind: WriteKind
    priority: WritePriority

    @property
    def optional(self) -> bool:
        return self.priority not in ("green", "status", "verdict")


VERDICT = WriteNeed("comment", "verdict")
ACKNOWLEDGEMENT = WriteNeed("comment", "acknowledgement")
OPENING_A_CHECK = WriteNeed("check", "cosmetic")
WHOLE_CHECK = WriteNeed("check", "progress")
COMPLETING_A_CHECK = WriteNeed("check", "verdict")
FOLDING = WriteNeed("fold", "cosmetic")


def need_of(request: Request, post: str) -> WriteNeed:
    """What it takes to make one of the request's posts."""
    name, _, pipeline = post.partition(":")
    if name == "ack":
        return ACKNOWLEDGEMENT
    if name == "check":
        return WHOLE_CHECK if request.run(pipeline).phase == "ended" else OPENING_A_CHECK
    if name == "check-end":
        return COMPLETING_A_CHECK if request.post(f"check:{pipeline}").id else WHOLE_CHECK
    return VERDICT


def has_lapsed(request: Request, post: str, now: float) -> bool:
    """Whether the post is a check run that has waited too long to be worth making."""
    if need_of(request, post) != WHOLE_CHECK:
        return False
    outcome = request.run(post.partition(":")[2]).outcome
    return outcome is not None and now > outcome.at + OPTIONAL_WAIT


def due_posts(request: Request, now: float) -> Iterator[WriteNeed | None]:
    """What each post needs that could be dealt with now. None means that it needs no write."""
    owed = request.pending_posts
    for name in owed:
        post = request.post(name)
        if _follows(name) in owed or not is_due(post.retry, now):
            continue
        if post.state == "unknown" or has_lapsed(request, name, now):
            yield None
        elif name == "ack" and "closing" in owed:
            yield VERDICT  # The closing comment can carry the acknowledgement.
        else:
            yield need_of(request, name)


def promised_by(request: Request) -> dict[WriteKind, int]:
    """The essential writes that a request will have needed by its end."""
    return {
        "status": 0 if request.partial else sum(run.progress != "held" for run in request.runs),
        "comment": 0 if request.automatic else 1,
    }


def _follows(post: str) -> str | None:
    """The post that must be made before this one."""
    name, _, pipeline = post.partition(":")
    return {"closing": "ack", "check-end": f"check:{pipeline}"}.get(name)
