"""Judges HTTP exchanges and webhooks by GitHub's OpenAPI description."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from jsonschema import Draft4Validator, FormatChecker, ValidationError
from jsonschema.exceptions import best_match
from jsonschema.validators import extend

Json = dict[str, Any]

_FORMATS = FormatChecker(())
_STOCK = Draft4Validator.VALIDATORS


@_FORMATS.checks("date-time")
def _is_time(value: object) -> bool:
    return not isinstance(value, str) or bool(
        re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)", value)
    )


def _unless_null(keyword: str) -> Any:
    """OpenAPI 3.0 is JSON Schema's draft 4, with `nullable` in place of the type `null`."""

    def check(validator: Any, value: Any, instance: Any, schema: Json) -> Iterator[ValidationError]:
        if instance is not None or not schema.get("nullable"):
            yield from _STOCK[keyword](validator, value, instance, schema)

    return check


_Validator = extend(
    Draft4Validator, {name: _unless_null(name) for name in ("type", "enum", "allOf", "anyOf", "oneOf")}
)


@dataclass(frozen=True)
class Exchange:
    method: str
    path: str
    query: dict[str, str] = field(default_factory=dict)
    body: Any = None
    status: int = 200
    answer: Any = None


@dataclass(frozen=True, order=True)
class Mismatch:
    #: The id of the operation or webhook.
    operation: str
    #: Such as `query.since`, `body.state` or `answer.head.repo`.
    where: str
    message: str


class Description:
    def __init__(self, document: Json) -> None:
        self._document = document
        self._validator = _Validator(document, format_checker=_FORMATS)
        # The most literal template first: `issues/comments` is not `issues/{issue_number}`.
        templates = sorted(document["paths"], key=lambda path: -len(re.sub(r"\{.*?\}", "", path)))
        self._routes = [(_pattern(template), document["paths"][template]) for template in templates]

    def operation(self, exchange: Exchange) -> tuple[Json, dict[str, str]] | None:
        """With the values of its path's parameters."""
        for pattern, methods in self._routes:
            if (match := pattern.fullmatch(exchange.path)) and exchange.method.lower() in methods:
                values = {name.replace("__", "-"): value for name, value in match.groupdict().items()}
                return methods[exchange.method.lower()], values
        return None

    def judge(self, exchange: Exchange) -> list[Mismatch]:
        found = self.operation(exchange)
        if not found:
            return [Mismatch(f"{exchange.method} {exchange.path}", "path", "no such operation")]
        operation, path = found
        faults = [
            *self._parameters(operation, "path", path),
            *self._parameters(operation, "query", exchange.query),
            *self._body(operation, exchange.body),
            *self._answer(operation, exchange),
        ]
        return [Mismatch(operation["operationId"], *fault) for fault in faults]

    def judge_webhook(self, event: str, payload: Json) -> list[Mismatch]:
        name = "-".join(filter(None, (event, payload.get("action")))).replace("_", "-")
        if name not in self._document["x-webhooks"]:
            return [Mismatch(name, "event", "no such webhook")]
        schema = self._schema(self._document["x-webhooks"][name]["post"]["requestBody"])
        return [Mismatch(name, *fault) for fault in self._faults(schema, payload, "payload")]

    def _parameters(self, operation: Json, place: str, given: dict[str, str]) -> Iterator[tuple[str, str]]:
        listed = map(self._resolved, operation.get("parameters", ()))
        declared = {one["name"]: one for one in listed if one["in"] == place}
        for name in declared.keys() - given.keys():
            if declared[name].get("required"):
                yield f"{place}.{name}", "is required"
        for name, text in given.items():
            if name not in declared:
                yield f"{place}.{name}", "is not declared"
                continue
            schema = self._resolved(declared[name]["schema"])
            value = int(text) if schema.get("type") == "integer" and text.isdigit() else text
            yield from self._faults(schema, value, f"{place}.{name}")

    def _body(self, operation: Json, body: Any) -> Iterator[tuple[str, str]]:
        declared = operation.get("requestBody", {})
        if body is None:
            if declared.get("required"):
                yield "body", "is required"
            return
        schema = self._schema(declared)
        yield from self._faults(schema, body, "body")
        yield from self._undeclared(schema, body, "body")

    def _undeclared(self, schema: Json, value: Any, where: str) -> Iterator[tuple[str, str]]:
        """The description allows any further key, and GitHub would ignore a misspelt one in silence."""
        schema = self._resolved(schema)
        if isinstance(value, list):
            for index, item in enumerate(value):
                yield from self._undeclared(schema.get("items", {}), item, f"{where}.{index}")
        elif isinstance(value, dict):
            for name, item in value.items():
                if name in schema.get("properties", {}):
                    yield from self._undeclared(schema["properties"][name], item, f"{where}.{name}")
                else:
                    yield f"{where}.{name}", "is not declared"

    def _answer(self, operation: Json, exchange: Exchange) -> Iterator[tuple[str, str]]:
        if declared := operation["responses"].get(str(exchange.status)):
            yield from self._faults(self._schema(declared), exchange.answer, "answer")
        # Any read can be conditional, though few operations list the 304.
        elif (exchange.method, exchange.status) != ("GET", 304):
            yield "status", f"{exchange.status} is not declared"

    def _faults(self, schema: Json, value: Any, root: str) -> Iterator[tuple[str, str]]:
        for error in self._validator.evolve(schema=schema).iter_errors(value):
            cause = best_match([error])
            yield ".".join([root, *map(str, cause.absolute_path)]), cause.message[-200:]

    def _schema(self, holder: Json) -> Json:
        schema: Json = self._resolved(holder).get("content", {}).get("application/json", {}).get("schema", {})
        return schema

    def _resolved(self, node: Json) -> Json:
        if "$ref" not in node:
            return node
        _, _, kind, name = node["$ref"].split("/")
        return self._resolved(self._document["components"][kind][name])


def decoded(body: bytes) -> Any:
    return json.loads(body) if body else None


def _pattern(template: str) -> re.Pattern[str]:
    def group(match: re.Match[str]) -> str:
        return f"(?P<{match[1].replace('-', '__')}>[^/]+)" if match[1] else re.escape(match[0])

    return re.compile(re.sub(r"\{(.*?)\}|[^{]+", group, template))
