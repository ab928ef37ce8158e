"""The table of the versions of the configuration that operators have pushed. Functions can only read it."""

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from pydantic import Field

from bellpull.value import Value

if TYPE_CHECKING:
    from mypy_boto3_dynamodb import DynamoDBClient

#: The format of the items that this release writes, which is also the newest that it can read.
FORMAT = 1
#: This number stands for the file that was deployed with the stack. It is never stored.
DEPLOYED = 0
_PARTITION = {"S": "settings"}


class SettingsVersion(Value):
    """One push or rollback. A version is never changed or deleted."""

    number: int = Field(exclude=True)
    #: The text of the file. It is None in a version that hands back to the deployed file, and in `history`.
    text: str | None = Field(default=None, exclude=True)
    #: Why the item cannot be read, in which case only `number` is known.
    fault: str | None = Field(default=None, exclude=True)
    at: float = 0
    by: str | None = None
    #: What it changed, in a line.
    summary: str = ""
    #: The version that a rollback went back to.
    restores: int | None = None
    #: The file that was deployed at the time, and its layer's ARN. A later deployment is noticed by these.
    deployed_digest: str = ""
    deployed_layer: str = ""

    @property
    def follows_deployment(self) -> bool:
        return self.restores == DEPLOYED


class SettingsTable:
    def __init__(self, client: "DynamoDBClient", name: str) -> None:
        self._client = client
        self._name = name

    def newest_first(self, after: int = DEPLOYED) -> Iterator[SettingsVersion]:
        """Yields the versions above that number. A version can be large, so each is read only if wanted."""
        return self._query(">", after, Limit=1)

    def has_versions(self) -> bool:
        return next(self._query(">", DEPLOYED, Limit=1, ProjectionExpression="version"), None) is not None

    def history(self) -> Iterator[SettingsVersion]:
        """Yields every version without its text, newest first."""
        return self._query(
            ">",
            DEPLOYED,
            ProjectionExpression="version, #format, body",
            ExpressionAttributeNames={"#format": "format"},
        )

    def get(self, number: int) -> SettingsVersion | None:
        return next(self._query("=", number), None)

    def add(self, version: SettingsVersion) -> bool:
        """Stores the version. Returns False, and stores nothing, if its number has been taken."""
        item: dict[str, Any] = {
            "pk": _PARTITION,
            "version": {"N": str(version.number)},
            "format": {"N": str(FORMAT)},
            "body": {"S": version.model_dump_json(exclude_none=True)},
        }
        if version.text is not None:
            item["toml"] = {"S": version.text}
        try:
            self._client.put_item(
                TableName=self._name, Item=item, ConditionExpression="attribute_not_exists(pk)"
            )
        except self._client.exceptions.ConditionalCheckFailedException:
            # boto3 repeats a call whose response was lost, and then finds this very version there.
            return self.get(version.number) == version
        return True

    def _query(self, comparison: str, number: int, **options: Any) -> Iterator[SettingsVersion]:
        while True:
            page = self._client.query(
                TableName=self._name,
                KeyConditionExpression=f"pk = :pk AND version {comparison} :number",
                ExpressionAttributeValues={":pk": _PARTITION, ":number": {"N": str(number)}},
                ScanIndexForward=False,
                ConsistentRead=True,
                **options,
            )
            yield from map(parse_version, page["Items"])
            if "LastEvaluatedKey" not in page:
                return
            options["ExclusiveStartKey"] = page["LastEvaluatedKey"]


def parse_version(item: dict[str, Any]) -> SettingsVersion:
    number = int(item["version"]["N"])
    try:
        if int(item["format"]["N"]) > FORMAT:
            return SettingsVersion(number=number, fault="a later release stored it")
        text = item["toml"]["S"] if "toml" in item else None
        return SettingsVersion(**json.loads(item["body"]["S"]) | {"number": number, "text": text})
    except (KeyError, TypeError, ValueError):
        return SettingsVersion(number=number, fault="its item is damaged")
