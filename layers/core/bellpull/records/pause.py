"""TODO"""

from typing import ClassVar

from bellpull.messages import Key
from bellpull.records.base import Record


class Pause(Record):
    """While it has a message, `run` is answered with that and starts nothing."""

    permanent: ClassVar[bool] = True
    message: str | None = None

    @property
    def key(self) -> Key:
        return "settings", "pause"
