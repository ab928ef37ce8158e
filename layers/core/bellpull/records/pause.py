"""The operator's switch that keeps new runs from starting."""

from typing import ClassVar

from bellpull.messages import Key
from bellpull.records.base import Record


class Pause(Record):
    """The one record of whether Bellpull is paused."""

    permanent: ClassVar[bool] = True
    #: While this is set, `run` is answered with it and starts nothing.
    message: str | None = None

    @property
    def key(self) -> Key:
        return "settings", "pause"
