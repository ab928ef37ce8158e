"""What a command or an event comes to. A decision only describes it, and `transaction` carries it out."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, Self

from bellpull.records.request import Request
from bellpull.records.run import CancelCause, Run
from bellpull.records.subject import ALL_PIPELINES, Grant


@dataclass(frozen=True)
class Supersession:
    """The request takes the place of the earlier runs of these pipelines, which are cancelled."""

    cause: CancelCause
    #: The pipelines' names, or `ALL_PIPELINES` alone.
    pipelines: tuple[str, ...]
    #: The request is a partial run that goes on beside the other runs of its commit, unless it repeats one.
    side_by_side: bool = False

    def covers(self, request: Request, earlier: Request, pipeline: str) -> bool:
        """Returns whether `request` takes the place of this pipeline's run in `earlier`."""
        if earlier.rank > request.rank or {ALL_PIPELINES, pipeline}.isdisjoint(self.pipelines):
            return False
        if not self.side_by_side or (earlier.sha, earlier.base) != (request.sha, request.base):
            return True
        assert earlier.command
        assert request.command
        return earlier.command.variant == request.command.variant


@dataclass(frozen=True)
class Decision:
    """What is to be saved for one request. A request that is neither accepted nor answered is ignored."""

    #: The request, with its variables and notes, or with its answer.
    request: Request
    accepted: bool = False
    #: The runs of an accepted request. A kill has none.
    runs: tuple[Run, ...] = ()
    supersession: Supersession | None = None
    #: Replaces the subject's grant.
    grant: Grant | None = None
    #: What has become of the automatic run that the head was waiting for.
    auto_run: Literal["done", "held"] | None = None

    @classmethod
    def superseding(
        cls,
        request: Request,
        cause: CancelCause,
        runs: Iterable[Run] = (),
        pipelines: Iterable[str] = (ALL_PIPELINES,),
        side_by_side: bool = False,
    ) -> Self:
        """Returns the decision to accept the request in place of the earlier runs of these pipelines."""
        supersession = Supersession(cause, tuple(pipelines), side_by_side)
        return cls(request, accepted=True, runs=tuple(runs), supersession=supersession)

    @property
    def takes_number(self) -> bool:
        """An automatic run takes no number if it is held, or if it touches no pipeline's paths."""
        if not self.supersession:
            return False
        return not self.request.automatic or any(
            run.progress not in ("untouched", "held") for run in self.runs
        )


def with_notes(request: Request, notes: Iterable[str]) -> Request:
    """Returns the request with these lines added to its acknowledgement."""
    return request.replace(notes=(*request.notes, *notes))
