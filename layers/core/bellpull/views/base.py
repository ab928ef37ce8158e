"""What the read models have in common."""

from datetime import UTC, datetime
from typing import Any

from pydantic import ConfigDict

from bellpull.commands.printing import format_command
from bellpull.records.request import Request, Result
from bellpull.value import Value


class View(Value):
    """A read model. Scripts read its JSON, so the names and the order of its fields must not change."""

    model_config = ConfigDict(populate_by_name=True)

    def to_json(self) -> dict[str, Any]:
        """Returns plain values for `json.dumps`. A field that has an alias goes by that name."""
        return self.model_dump(mode="json", by_alias=True)


def utc_time(epoch_seconds: float) -> datetime:
    """Returns the time in whole seconds, which is how every view gives it."""
    return datetime.fromtimestamp(epoch_seconds, UTC).replace(microsecond=0)


class RequestView(View):
    """Who asked for what, when, and on which commit."""

    repo: str
    #: The number in the bot's replies. `allow` and `revoke` have none.
    number: int | None
    at: datetime
    #: The command's verb, such as `run`.
    command: str
    by: str | None
    pull: int | None
    commit: str | None
    base: str | None
    url: str


def request_view(request: Request) -> RequestView:
    return RequestView(
        repo=request.repo.name,
        number=request.number,
        at=utc_time(request.trigger.at),
        command=request.verb,
        by=request.trigger.actor,
        pull=request.pull,
        commit=request.sha or None,
        base=request.base or None,
        url=request.link,
    )


def command_text(request: Request) -> str:
    """Returns the command with its flags, as it would be typed after the prefix."""
    return format_command(request.command, "").strip() if request.command else ""


class RunRow(RequestView):
    """A numbered command, with nothing in it that its pull request does not show too."""

    text: str
    #: The kind of event that asked for it, such as `comment`.
    trigger: str
    partial: bool
    result: Result
    #: From the command to its last outcome. It is None while it runs, and if it had no build.
    seconds: int | None
    pull_url: str


def run_row(request: Request) -> RunRow:
    ends = [run.outcome.at for run in request.runs if run.outcome and run.build]
    has_ended = ends and request.result != "running"
    return RunRow(
        **dict(request_view(request)),
        text=command_text(request),
        trigger=request.trigger.kind,
        partial=request.partial,
        result=request.result,
        seconds=max(round(max(ends) - request.trigger.at), 0) if has_ended else None,
        pull_url=request.url,
    )
