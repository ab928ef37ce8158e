"""The repositories that a wildcard in the configuration stands for."""

from typing import ClassVar

from bellpull.messages import Key, RepoRef
from bellpull.records.base import Record
from bellpull.value import Value

#: The partition key that all the directories share.
DIRECTORIES = "directories"
#: This many fit in one item, even with the longest names.
MAX_LISTED = 2000


class ListedRepo(Value):
    id: int
    #: As GitHub spells it, without the owner.
    name: str
    public: bool
    #: Since when the App or token is known to reach it. The search for lost webhooks takes up nothing older.
    since: int


class RepoDirectory(Record):
    """The repositories that GitHub last listed for one wildcard, in the order of their ids.

    Webhooks do not depend on it, so a repository is served before it is listed here. One with an entry of
    its own is listed too, so that the search goes on without a gap if that entry is removed.
    """

    permanent: ClassVar[bool] = True
    reset_if_unreadable: ClassVar[bool] = True
    #: The configured name, as `owner/*`.
    wildcard: str
    #: The owner, as GitHub spells it.
    owner: str = ""
    read_at: float = 0
    repos: tuple[ListedRepo, ...] = ()
    #: This is false if there were too many to list.
    complete: bool = True

    @property
    def key(self) -> Key:
        return DIRECTORIES, self.wildcard

    def ref(self, listed: ListedRepo) -> RepoRef:
        return RepoRef(id=listed.id, name=f"{self.owner}/{listed.name}")


class SearchRota(Record):
    """Counts the turns that the listed repositories take at being searched.

    The clock would not do: a schedule that fires near the full minute misses some minutes and doubles others.
    """

    permanent: ClassVar[bool] = True
    reset_if_unreadable: ClassVar[bool] = True
    turn: int = 0

    @property
    def key(self) -> Key:
        return "search", "rota"
