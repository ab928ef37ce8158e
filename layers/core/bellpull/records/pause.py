"""The operator's switch that keeps new runs from starting."""

from typing import ClassVar

from bellpull.messages import Key, RepoRef
from bellpull.records.base import Record
from bellpull.value import Value


class PauseScope(Value):
    """What a pause is for. With neither field it is for everything."""

    repo: RepoRef | None = None
    #: In lower case. Without `repo`, it is the pipeline of this name in every repository.
    pipeline: str | None = None

    def is_same(self, other: "PauseScope") -> bool:
        """A repository goes by its id, so that a rename lifts no pause."""
        return (self.repo and self.repo.id, self.pipeline) == (other.repo and other.repo.id, other.pipeline)

    def covers(self, repo_id: int, pipeline: str | None) -> bool:
        is_for_repo = self.repo is None or self.repo.id == repo_id
        return is_for_repo and self.pipeline in (None, pipeline and pipeline.lower())


class PartialPause(Value):
    """The pause of a repository or a pipeline."""

    scope: PauseScope
    message: str


class Pause(Record):
    """The one record of what is paused."""

    permanent: ClassVar[bool] = True
    #: While this is set, every `run` is answered with it and starts nothing.
    message: str | None = None
    partial: tuple[PartialPause, ...] = ()

    @property
    def key(self) -> Key:
        return "settings", "pause"

    def message_for(self, repo_id: int, pipeline: str | None = None) -> str | None:
        """Returns why the pipeline is paused, or with no pipeline why the whole repository is."""
        covering = (pause.message for pause in self.partial if pause.scope.covers(repo_id, pipeline))
        return self.message or next(covering, None)
