"""The DynamoDB table. Reads are consistent, and every write is conditional on the version that was read."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, repeat
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from botocore.exceptions import ClientError
from pydantic import ValidationError

from bellpull.aws.listing import ListedRequest, listing_attributes, time_sort_key
from bellpull.messages import Key
from bellpull.records.base import Record
from bellpull.records.commit import Commit
from bellpull.records.request import Request
from bellpull.telemetry import emit_metric, logger

if TYPE_CHECKING:
    from mypy_boto3_dynamodb import DynamoDBClient

#: The format of the items that this release writes, which is also the newest that it can read.
FORMAT = 1
#: How often a write is tried while other writers keep winning.
MAX_TRIES = 25
#: Most readers of a listing want one screenful, so its first pages are this short.
_FIRST_PAGE_SIZES = (100, 1000)
#: DynamoDB refuses a number with more than 38 digits, even in a query.
_NUMBER_LIMIT = 10**38

R = TypeVar("R", bound=Record)
T = TypeVar("T")
Item = dict[str, Any]


class Conflict(Exception):
    """Someone else wrote first, and nothing was saved. The caller should read again."""


class UnreadableRecord(Exception):
    """An item's body does not fit its kind of record, as can happen after a rollback."""


class NewerFormat(UnreadableRecord):
    """An item was written by a later release. Rewriting it here would lose what that release added."""


class _Span(NamedTuple):
    """A range of a sort key's values, both ends included."""

    attribute: str
    first: dict[str, str]
    last: dict[str, str]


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
        self.retention_days = retention_days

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

    def partition(self, kind: type[R], name: str, between: tuple[str, str] | None = None) -> Iterator[R]:
        """Yields the records with this partition key, and leaves out any that cannot be read.

        `between` is the first and the last sort key that is wanted.
        """
        span = _Span("sk", {"S": between[0]}, {"S": between[1]}) if between else None
        for item in self._query("pk", name, span, ConsistentRead=True):
            with skipping_unreadable():
                yield _parse_record(kind, item)

    def history(self, repo_id: int, wanted: Callable[[int | None, str], bool]) -> Iterator[Request]:
        """Yields a repository's listed requests, newest first.

        `wanted` is given each request's number and verb from the index, so one that it rejects is never read.
        """
        for entry in self.listed_by_time(repo_id):
            if wanted(entry.number, entry.verb) and (request := self.listed_request(entry)):
                yield request

    def listed_by_time(self, repo_id: int, before: int | None = None) -> Iterator[ListedRequest]:
        """Yields the entries of a repository's listed requests, newest first."""
        span = None if before is None else _Span("at", {"S": time_sort_key(0)}, {"S": time_sort_key(before)})
        return self._listing("history", repo_id, span)

    def listed_by_number(self, repo_id: int, before: int | None = None) -> Iterator[ListedRequest]:
        """Yields the entries of a repository's numbered requests, the highest first."""
        span = None if before is None else _Span("number", {"N": "-1"}, {"N": str(before - 1)})
        return self._listing("number", repo_id, span)

    def request_by_number(self, repo_id: int, number: int) -> Request | None:
        """Returns None if the repository has no readable request with this number."""
        if not 0 < number < _NUMBER_LIMIT:
            return None
        exactly = _Span("number", {"N": str(number)}, {"N": str(number)})
        entry = next(self._listing("number", repo_id, exactly), None)
        return self.listed_request(entry) if entry else None

    def listed_request(self, entry: ListedRequest) -> Request | None:
        """Returns the request that an index entry points at, or None if it is gone or cannot be read."""
        with skipping_unreadable():
            return self.get(Request, entry.key)
        return None

    def _listing(self, index: str, repo_id: int, span: _Span | None) -> Iterator[ListedRequest]:
        options: Item = {"IndexName": index, "ScanIndexForward": False}
        return map(
            ListedRequest.from_item, self._query("history", str(repo_id), span, _FIRST_PAGE_SIZES, **options)
        )

    def _get_item(self, key: Key) -> Item | None:
        return self._client.get_item(TableName=self._table, Key=_key(key), ConsistentRead=True).get("Item")

    def _query(
        self,
        attribute: str,
        value: str,
        span: _Span | None = None,
        first_page_sizes: Iterable[int] = (),
        **options: Any,
    ) -> Iterator[Item]:
        """Yields every item whose partition key has this value, and whose sort key is within the span."""
        condition, names, values = "#key = :value", {"#key": attribute}, {":value": {"S": value}}
        if span:
            condition += " AND #sort BETWEEN :first AND :last"
            names["#sort"] = span.attribute
            values |= {":first": span.first, ":last": span.last}
        for size in chain(first_page_sizes, repeat(None)):
            limit: Item = {"Limit": size} if size else {}
            page = self._client.query(
                TableName=self._table,
                KeyConditionExpression=condition,
                ExpressionAttributeNames=names,
                ExpressionAttributeValues=values,
                **options,
                **limit,
            )
            yield from page["Items"]
            if "LastEvaluatedKey" not in page:
                return
            options["ExclusiveStartKey"] = page["LastEvaluatedKey"]

    def _put(self, record: Record) -> Item:
        """Returns the arguments of a write that succeeds only on the version that was read."""
        item = _key(record.key) | {
            "format": {"N": str(FORMAT)},
            "version": {"N": str(record.version + 1)},
            "body": {"S": record.model_dump_json(exclude_none=True)},
        }
        if not record.permanent:
            item["expires"] = {"N": str(int(self._clock()) + self.retention_days * 86400)}
        if record.unfinished:
            item["unfinished"] = {"S": "yes"}
        if isinstance(record, Request) and record.is_listed:
            item |= listing_attributes(record)
        put = {"TableName": self._table, "Item": item, "ConditionExpression": "attribute_not_exists(pk)"}
        if record.version:
            put["ConditionExpression"] = "version = :read"
            return put | {"ExpressionAttributeValues": {":read": {"N": str(record.version)}}}
        return put


def _key(key: Key) -> Item:
    pk, sk = key
    return {"pk": {"S": pk}, "sk": {"S": sk}}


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
