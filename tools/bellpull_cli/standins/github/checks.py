"""What CI attaches to a commit: statuses and check runs."""

from dataclasses import dataclass, field

from .accounts import App
from .errors import Json


@dataclass(frozen=True)
class Status:
    id: int
    sha: str
    state: str
    context: str
    description: str | None
    target_url: str | None
    created_at: int
    creator: str


@dataclass
class CheckRun:
    id: int
    suite_id: int
    app: App = field(repr=False)
    head_sha: str
    name: str
    started_at: int
    status: str = "queued"
    conclusion: str | None = None
    completed_at: int | None = None
    external_id: str = ""
    details_url: str | None = None
    title: str | None = None
    summary: str | None = None
    text: str | None = None
    annotations: list[Json] = field(default_factory=list)
    actions: list[Json] = field(default_factory=list)
