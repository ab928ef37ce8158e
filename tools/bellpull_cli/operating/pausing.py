"""`bellpull pause` and `resume`: one record, which the dispatcher reads for each run."""

import time

from bellpull.aws.store import Store, until_no_conflict
from bellpull.records.operation import Operation
from bellpull.records.pause import Pause

from ..errors import CannotRun

#: The message is repeated in a comment for every run that is turned away.
_MAX_MESSAGE_LENGTH = 1000


def pause(store: Store, message: str, by: str | None = None) -> None:
    # An empty message would read as no pause at all.
    if not 0 < len(message.strip()) <= _MAX_MESSAGE_LENGTH:
        raise CannotRun(
            f"--message must tell people why CI is paused, in 1 to {_MAX_MESSAGE_LENGTH} characters."
        )
    _set_message(store, message.strip(), by)


def resume(store: Store, by: str | None = None) -> bool:
    """Lifts the pause, and returns whether there was one."""
    return _set_message(store, None, by)


def _set_message(store: Store, message: str | None, by: str | None) -> bool:
    """Saves the change together with its entry in the audit. Returns whether anything changed."""

    def attempt() -> bool:
        record = store.load(Pause())
        if record.message == message:
            return False
        entry = Operation(at=time.time(), command="pause" if message else "resume", by=by, message=message)
        store.save(record.replace(message=message), entry)
        return True

    return until_no_conflict(attempt)
