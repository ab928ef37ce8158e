"""The DynamoDB table. Reads are consistent, and every write is conditional on the version that was read."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any, Self, TypeVar

from botocore.exceptions import ClientError
from pydantic import Field, ValidationError

from bellpull.messages import Key
from bellpull.records.base import Record
from bellpull.records.commit import Commit
from bellpull.records.request import Request
from bellpull.telemetry import emit_metric, logger
from bellpull.value import Value

if TYPE_CHECKING:
    from mypy_boto3_dynamodb import DynamoDBClient

#: The format of the items that this release writes, which is also the newest that it can read.
FORMAT = 1
#: How often a write is tried while other writers keep winning.
MAX_TRIES = 25
#: Most readers of the history want one screenful, so its first query reads only this many index entries.
_FIRST_HISTORY_ENTRIES = 100
#: DynamoDB refuses a number with more than 38 digits, even in a query.
_NUMBER_LIMIT = 10**38

R = TypeVar("R", bound=Record)
T = TypeVar("T")
Item = dict[str, Any]
#: DynamoDB refuses a key that is empty or longer than 1,024 bytes, and a character takes up to four.
_KeyText = Annotated[str, Field(min_length=1, max_length=256)]


class Conflict(Exception):
    """Someone else wrote first, and nothing was saved. The caller should read again."""


class UnreadableRecord(Exception):
    """An item's body does not fit its kind of record, as can happen after a rollback."""


class NewerFormat(UnreadableRecord):
    """An item was written by a later release. Rewriting it here would lose what that release added."""


class HistoryPosition(Value):
    """A request's place in the `history` index. Requests can share `at`, so the table's key is part of it."""

    at: _KeyText
    pk: _KeyText
    sk: _KeyText

    @classmethod
    def of(cls, request: Request) -> Self:
        pk, sk = request.key
        return cls(at=_history_sort_key(request), pk=pk, sk=sk)


def note_unreadable(error: UnreadableRecord) -> None:
    logger.error("A record cannot be read", extra={"error": str(error)})
    emit_metric("Faults")


@contextmanager
def skipping_unreadable() -> Iterator[None]:
    """Logs an `UnreadableRecord` and carries on, so that one such record does not hide the others."""
    try:
        yield
    except UnreadableRecord as error:
        note_unreadable(error)


def until_no_conflict(attempt: Callable[[], T]) -> T:
    """Repeats `attempt` while it raises `Conflict`, up to `MAX_TRIES` times in all."""
    for _ in range(MAX_TRIES - 1):
        try:
            return attempt()
        except Conflict:
            continue
    return attempt()


class Store:
    """Reads and writes records. Each item holds one record as JSON, with its format and version."""

    def __init__(
        self, client: "DynamoDBClient", table: str, clock: Callable[[], float], retention_days: int = 400
    ) -> None:
        self._client = client
        self._table = table
        self._clock = clock
        self._retention_seconds = retention_days * 86400

    def get(self, kind: type[R], key: Key) -> R | None:
        item = self._get_item(key)
        return _parse_record(kind, item) if item else None

    def load(self, blank: R) -> R:
        """Returns the stored record that has the key of `blank`, or `blank` itself if there is none.

        With `reset_if_unreadable`, an unreadable record counts as blank too, and the next save overwrites it.
        """
        item = self._get_item(blank.key)
        if not item:
            return blank
        try:
            return _parse_record(type(blank), item)
        except UnreadableRecord as error:
            if not blank.reset_if_unreadable:
                raise
            note_unreadable(error)
            return blank.replace(version=int(item["version"]["N"]))

    def save(self, record: R, *others: Record) -> R:
        """Saves all the records or none, and returns the first with its new version. Raises `Conflict`."""
        try:
            if others:
                records: list[Record] = [record, *others]
                puts: list[Any] = [{"Put": self._put(each)} for each in records]
                self._client.transact_write_items(TransactItems=puts)
            else:
                self._client.put_item(**self._put(record))
        except ClientError as error:
            if _is_conflict(error):
                raise Conflict(record.key) from None
            raise
        return record.replace(version=record.version + 1)

    def update(self, record: R, change: Callable[[R], R]) -> R:
        """Saves and returns `change(record)`. After a conflict, `change` is applied to the newer record."""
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
        """Returns the repository's next run number, which is at least `first`.

        No number is given out twice. A function that dies after taking one leaves a gap.
        """
        count_up: Item = {
            "UpdateExpression": "SET issued = issued + :one",
            "ConditionExpression": "issued >= :first",
        }
        start_at_first: Item = {
            "UpdateExpression": "SET issued = :first, #format = :one",
            "ConditionExpression": "attribute_not_exists(issued) OR issued < :first",
            "ExpressionAttributeNames": {"#format": "format"},
        }
        for _ in range(MAX_TRIES):
            for update in (count_up, start_at_first):
                try:
                    response = self._client.update_item(
                        TableName=self._table,
                        Key=_key((str(repo_id), "counter")),
                        ExpressionAttributeValues={":one": {"N": "1"}, ":first": {"N": str(first)}},
                        ReturnValues="ALL_NEW",
                        **update,
                    )
                except self._client.exceptions.ConditionalCheckFailedException:
                    continue
                return int(response["Attributes"]["issued"]["N"])
        raise Conflict(repo_id)

    def unfinished(self) -> Iterator[Request | Commit]:
        """Yields the records that still need work.

        They come from an index and may be out of date, so act on one only through a conditional write.
        """
        for item in self._query("unfinished", "yes", IndexName="unfinished"):
            with skipping_unreadable():
                yield (
                    _parse_record(Commit, item)
                    if item["sk"]["S"] == "commit"
                    else _parse_record(Request, item)
                )

    def partition(self, kind: type[R], name: str) -> Iterator[R]:
        """Yields the records with this partition key, and leaves out any that cannot be read."""
        for item in self._query("pk", name, ConsistentRead=True):
            with skipping_unreadable():
                yield _parse_record(kind, item)

    def history(
        self, repo_id: int, wanted: Callable[[int | None, str], bool], after: HistoryPosition | None = None
    ) -> Iterator[Request]:
        """Yields a repository's listed requests, newest first, beginning with the one that follows `after`.

        `wanted` is given each request's number and verb from the index, so one that it rejects is never read.
        """
        options: Item = {"IndexName": "history", "ScanIndexForward": False, "Limit": _FIRST_HISTORY_ENTRIES}
        if after:
            index_key = {"history": {"S": str(repo_id)}, "at": {"S": after.at}}
            options["ExclusiveStartKey"] = index_key | _key((after.pk, after.sk))
        for entry in self._query("history", str(repo_id), **options):
            number = int(entry["number"]["N"]) if "number" in entry else None
            if wanted(number, entry["command"]["S"]) and (request := self._indexed_request(entry)):
                yield request

    def request_by_number(self, repo_id: int, number: int) -> Request | None:
        """Returns None if the repository has no readable request with this number."""
        if not 0 < number < _NUMBER_LIMIT:
            return None
        entries = self._client.query(
            TableName=self._table,
            IndexName="number",
            KeyConditionExpression="#repo = :repo AND #number = :number",
            ExpressionAttributeNames={"#repo": "history", "#number": "number"},
            ExpressionAttributeValues={":repo": {"S": str(repo_id)}, ":number": {"N": str(number)}},
        )["Items"]
        return self._indexed_request(entries[0]) if entries else None

    def _indexed_request(self, entry: Item) -> Request | None:
        """Returns the request that an index entry points at, or None if it is gone or cannot be read."""
        with skipping_unreadable():
            return self.get(Request, (entry["pk"]["S"], entry["sk"]["S"]))
        return None

    def _get_item(self, key: Key) -> Item | None:
        return self._client.get_item(TableName=self._table, Key=_key(key), ConsistentRead=True).get("Item")

    def _query(self, attribute: str, value: str, **options: Any) -> Iterator[Item]:
        """Yields every item whose partition key has this value. A `Limit` applies to the first page only."""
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
            options.pop("Limit", None)

    def _put(self, record: Record) -> Item:
        """Returns the arguments of a write that succeeds only on the version that was read."""
        item = _key(record.key) | {
            "format": {"N": str(FORMAT)},
            "version": {"N": str(record.version + 1)},
            "body": {"S": record.model_dump_json(exclude_none=True)},
        }
        if not record.permanent:
            item["expires"] = {"N": str(int(self._clock()) + self._retention_seconds)}
        if record.unfinished:
            item["unfinished"] = {"S": "yes"}
        if isinstance(record, Request) and record.is_listed:
            item |= _history_attributes(record)
        put = {"TableName": self._table, "Item": item, "ConditionExpression": "attribute_not_exists(pk)"}
        if record.version:
            put["ConditionExpression"] = "version = :read"
            return put | {"ExpressionAttributeValues": {":read": {"N": str(record.version)}}}
        return put


def _key(key: Key) -> Item:
    pk, sk = key
    return {"pk": {"S": pk}, "sk": {"S": sk}}


def _history_attributes(request: Request) -> Item:
    """Returns the attributes that put a request in the `history` and `number` indexes."""
    attributes = {
        "history": {"S": str(request.repo.id)},
        "at": {"S": _history_sort_key(request)},
        "command": {"S": request.verb},
    }
    if request.number:
        attributes["number"] = {"N": str(request.number)}
    return attributes


def _history_sort_key(request: Request) -> str:
    """Returns the time and the number, padded so that they sort as text."""
    return f"{request.trigger.at:012.0f}/{request.number or 0:09}"


def _is_conflict(error: ClientError) -> bool:
    """Returns whether another writer won. A transaction gives a code for each of its items."""
    item_codes = [reason.get("Code", "") for reason in error.response.get("CancellationReasons", [])]
    codes = [error.response["Error"]["Code"], *item_codes]
    return any(code.startswith(("ConditionalCheckFailed", "TransactionConflict")) for code in codes)


def _parse_record(kind: type[R], item: Item) -> R:
    name = f"{item['pk']['S']} {item['sk']['S']}"
    if int(item["format"]["N"]) > FORMAT:
        raise NewerFormat(f"{name} has format {item['format']['N']}")
    try:
        record = kind.model_validate_json(item["body"]["S"])
    except ValidationError as error:
        field = ".".join(map(str, error.errors()[0]["loc"]))
        raise UnreadableRecord(f"{name} has no valid '{field}'") from None
    return record.replace(version=int(item["version"]["N"]))
