"""`bellpull pause` and `resume`: one record, which the dispatcher reads for each run."""

from bellpull.aws.store import Store
from bellpull.records.pause import Pause

from ..errors import CannotRun

#: The message is repeated in a comment for every run that is turned away.
_MAX_MESSAGE_LENGTH = 1000


def pause(store: Store, message: str) -> None:
    # An empty message would read as no pause at all.
    if not 0 < len(message.strip()) <= _MAX_MESSAGE_LENGTH:
        raise CannotRun(
            f"--message must tell people why CI is paused, in 1 to {_MAX_MESSAGE_LENGTH} characters."
        )
    store.update(store.load(Pause()), lambda record: record.replace(message=message.strip()))


def resume(store: Store) -> bool:
    """Lifts the pause, and returns whether there was one."""
    record = store.load(Pause())
    store.update(record, lambda latest: latest.replace(message=None))
    return bool(record.message)
