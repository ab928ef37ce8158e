"""The query strings that the pages take."""

from collections.abc import Mapping
from typing import Annotated, Literal, TypeVar

from pydantic import Field, ValidationError

from bellpull.records.request import Result
from bellpull.value import Value
from bellpull.views.recent import RunFilter

from .errors import Refusal

_Number = Annotated[int, Field(ge=1, lt=10**12)]


class Paged(Value):
    before: _Number | None = Field(default=None, description="a whole number from 1")


class RunsQuery(Paged):
    pr: _Number | None = Field(default=None, description="a pull request's number")
    by: str | None = Field(default=None, pattern=r"^[\w.\[\]-]{1,100}$", description="a login on GitHub")
    result: Result | None = Field(default=None, description="a result such as passed or failed")

    @property
    def filter(self) -> RunFilter:
        return RunFilter(pull=self.pr, by=self.by, result=self.result)


class InsightsQuery(Value):
    days: Literal["7", "30", "90"] = Field(default="30", description="7, 30 or 90")


Q = TypeVar("Q", bound=Value)


def parse_query(kind: type[Q], parameters: Mapping[str, str]) -> Q:
    """A form sends its empty fields too, and people type `#12` and `@dana`. Raises `Refusal`."""
    given = {name: text for name, value in parameters.items() if (text := value.strip().lstrip("#@"))}
    try:
        return kind.model_validate(given)
    except ValidationError as error:
        name = str(error.errors()[0]["loc"][0])
        raise Refusal(400, f'"{name}" must be {kind.model_fields[name].description}.') from None
