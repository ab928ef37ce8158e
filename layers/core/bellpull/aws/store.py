"""The table. Reads are consistent, and every write is conditional on the version that was read."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeVar

from botocore.exceptions import ClientError
from pydantic import ValidationError

from bellpull.messages import Key
from bellpull.records.base import Record
from bellpull.records.commit import Commit
from bellpull.records.request import Request
from bellpull.telemetry import emit_metric, logger

if TYPE_CHECKING:
    from mypy_boto3_dynamodb import DynamoDBClient

FORMAT = 1
MAX_TRIES = 25

R = TypeVar("R", bound=Record)
T = TypeVar("T")
Item = dict[str, Any]


class Conflict(Exception):
    """Someone else wrote first, and nothing was saved. Read again."""


class UnreadableRecord(Exception):
    """An item's body does not fit its kind of record, as can happen after a rollback."""


class NewerFormat(UnreadableRecord):
    """An item was written by a later release. Rewriting it here would lose what that release added."""


def note_unreadable(error: UnreadableRecord) -> None:
    logger.error("A record cannot be read", extra={"error": str(error)})
    emit_metric("Faults")


@contextmanager
def skipping_unreadable() -> Iterator[None]:
    """Keeps one unreadable record from silencing the others."""
    try:
        yield
    except UnreadableRecord as error:
        note_unreadable(error)


def until_no_conflict(attempt: Callable[[], T]) -> T:
    for _ in range(MAX_TRIES - 1):
        try:
            return attempt()
        except Conflict:
            continue
    return attempt()


class Store:
    def __init__(
        self, client: "DynamoDBClient", table: str, clock: Callable[[], float], retention_days: int = 400
    ) -> None:
        self._client = client
        self._table = table
        self._clock = clock
        self._retention = retention_days * 86400

    def get(self, kind: type[R], key: Key) -> R | None:
        item = self._item(key)
        return _record(kind, item) if item else None

    def load(self, blank: R) -> R:
        """The stored record with the key of `blank`, or else `blank` itself."""
        item = self._item(blank.key)
        if not item:
            return blank
        try:
            return _record(type(blank), item)
        except UnreadableRecord as error:
            if not blank.expendable:
                raise
            note_unreadable(error)
            return blank.replace(version=int(item["version"]["N"]))

    def save(self, record: R, *others: Record) -> R:
        """All or none. Returns the first, with its new version."""
        try:
            if others:
                puts: list[Any] = [{"Put": put} for put in (self._put(record), *map(self._put, others))]
                self._client.transact_write_items(TransactItems=puts)
            else:
                self._client.put_item(**self._put(record))
        except ClientError as error:
            reasons = [reason.get("Code", "") for reason in error.response.get("CancellationReasons", [])]
            codes = [error.response["Error"]["Code"], *reasons]
            if any(code.startswith(("ConditionalCheckFailed", "TransactionConflict")) for code in codes):
                raise Conflict(record.key) from None
            raise
        return record.replace(version=record.version + 1)

    def update(self, record: R, change: Callable[[R], R]) -> R:
        """Saves `change(record)`; after a conflict, `change` is applied to the newer record."""
        for _ in range(MAX_TRIES):
            changed = change(record)
            if changed == record:
                return record
            try:
                return self.save(changed)
            except Conflict:
                record = self.load(record)
        raise Conflict(record.key)

    def next_number(self, repo_id: int, first: int) -> int:
        """Never the same twice. A function that dies after taking one leaves a gap."""
        counter: Item = {"TableName": self._table, "Key": _key((str(repo_id), "counter"))}
        for _ in range(MAX_TRIES):
            for expression, condition in (
                ("SET issued = issued + :one", "issued >= :first"),
                ("SET issued = :first, #format = :one", "attribute_not_exists(issued) OR issued < :first"),
            ):
                names: Item = {"ExpressionAttributeNames": {"#format": "format"}} if "#" in expression else {}
                try:
                    answer = self._client.update_item(
                        UpdateExpression=expression,
                        ConditionExpression=condition,
                        ExpressionAttributeValues={":one": {"N": "1"}, ":first": {"N": str(first)}},
                        ReturnValues="ALL_NEW",
                        **counter | names,
                    )
                except self._client.exceptions.ConditionalCheckFailedException:
                    continue
                return int(answer["Attributes"]["issued"]["N"])
        raise Conflict(repo_id)

    def unfinished(self) -> Iterator[Request | Commit]:
        """From an index, so possibly out of date: act on one only through a conditional write."""
        for item in self._query("unfinished", "yes", IndexName="unfinished"):
            with skipping_unreadable():
                yield _record(Commit, item) if item["sk"]["S"] == "commit" else _record(Request, item)

    def partition(self, kind: type[R], name: str) -> Iterator[R]:
        """Leaves out any record that cannot be read."""
        for item in self._query("pk", name, ConsistentRead=True):
            with skipping_unreadable():
                yield _record(kind, item)

    def history(self, repo_id: int, wanted: Callable[[int | None, str], bool]) -> Iterator[Request]:
        """The commands that took effect, newest first. `wanted` is given each one's number and verb."""
        for item in self._query("history", str(repo_id), IndexName="history", ScanIndexForward=False):
            number = int(item["number"]["N"]) if "number" in item else None
            key = item["pk"]["S"], item["sk"]["S"]
            with skipping_unreadable():
                if wanted(number, item["command"]["S"]) and (request := self.get(Request, key)):
                    yield request

    def _item(self, key: Key) -> Item | None:
        return self._client.get_item(TableName=self._table, Key=_key(key), ConsistentRead=True).get("Item")

    def _query(self, attribute: str, value: str, **options: Any) -> Iterator[Item]:
        while True:
            page = self._client.query(
                TableName=self._table,
                KeyConditionExpression="#key = :value",
                ExpressionAttributeNames={"#key": attribute},
                ExpressionAttributeValues={":value": {"S": value}},
                **options,
            )
            yield from page["Items"]
            if "LastEvaluatedKey" not in page:
                return
            options["ExclusiveStartKey"] = page["LastEvaluatedKey"]

    def _put(self, record: Record) -> Item:
        item = _key(record.key) | {
            "format": {"N": str(FORMAT)},
            "version": {"N": str(record.version + 1)},
            "body": {"S": record.model_dump_json(exclude_none=True)},
        }
        if not record.permanent:
            item["expires"] = {"N": str(int(self._clock()) + self._retention)}
        if record.unfinished:
            item["unfinished"] = {"S": "yes"}
        if isinstance(record, Request) and record.is_listed:
            item["history"] = {"S": str(record.repo.id)}
            item["at"] = {"S": f"{record.trigger.at:012.0f}/{record.number or 0:09}"}
            item["command"] = {"S": record.verb}
            item |= {"number": {"N": str(record.number)}} if record.number else {}
        put = {"TableName": self._table, "Item": item, "ConditionExpression": "attribute_not_exists(pk)"}
        if record.version:
            put["ConditionExpression"] = "version = :read"
            return put | {"ExpressionAttributeValues": {":read": {"N": str(record.version)}}}
        return put


def _key(key: Key) -> Item:
    return {"pk": {"S": key[0]}, "sk": {"S": key[1]}}


def _record(kind: type[R], item: Item) -> R:
    name = f"{item['pk']['S']} {item['sk']['S']}"
    if int(item["format"]["N"]) > FORMAT:
        raise NewerFormat(f"{name} has format {item['format']['N']}")
    try:
        record = kind.model_validate_json(item["body"]["S"])
    except ValidationError as error:
        field = ".".join(map(str, error.errors()[0]["loc"]))
        raise UnreadableRecord(f"{name} has no valid '{field}'") from None
    return record.replace(version=int(item["version"]["N"]))
