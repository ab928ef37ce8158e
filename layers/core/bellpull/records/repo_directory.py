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
    #: When it was first listed. The search for lost webhooks takes up nothing from before.
    since: int


class RepoDirectory(Record):
    """The repositories that GitHub last listed for one wildcard, in the order of their ids.

    Webhooks do not depend on it, so a repository is served before it is listed here.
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
