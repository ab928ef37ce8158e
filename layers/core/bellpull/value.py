"""The base classes of Bellpull's typed values."""

from typing import Self

from pydantic import BaseModel, ConfigDict


class Value(BaseModel):
    """An immutable model.

    Its validator is built on first use, so a function's cold start pays only for the types that it touches.
    """

    model_config = ConfigDict(frozen=True, defer_build=True)

    def replace(self, **changes: object) -> Self:
        """Returns a copy with these fields changed. The new values are not validated."""
        if unknown := changes.keys() - self.__dict__.keys():
            raise TypeError(f"{type(self).__name__} has no field {unknown.pop()!r}")
        return self.model_copy(update=changes)


class Setting(Value):
    """A value that people write, so an unknown key is a mistake."""

    model_config = ConfigDict(extra="forbid")
