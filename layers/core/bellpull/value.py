"""The bases of every typed value."""

from typing import Self

from pydantic import BaseModel, ConfigDict


class Value(BaseModel):
    """Immutable. Its validator is built on first use, so a function pays only for the types it touches."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    def replace(self, **changes: object) -> Self:
        if unknown := changes.keys() - self.__dict__.keys():
            raise TypeError(f"{type(self).__name__} has no field {unknown.pop()!r}")
        return self.model_copy(update=changes)


class Setting(Value):
    """A value that people write, so an unknown key is a mistake."""

    model_config = ConfigDict(extra="forbid")
