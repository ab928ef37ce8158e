"""Imitates how Stapler, Jenkins's web framework, exports JSON by the `tree` and `depth` parameters."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice
from typing import Any, Generic, TypeVar

T = TypeVar("T")

_TOKEN = re.compile(r"[\[\],]|\{[^}]*\}?|[^\[\],{\s]+")
_RANGE = re.compile(r"\{(\d*)(,?)(\d*)\}")
_CHUNK = 1 << 16
_SCALARS = frozenset({str, int, float, bool, type(None)})

dumps = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False, check_circular=False).encode


class BadTree(ValueError):
    """The `tree` parameter is malformed. Jenkins does not catch that, so the caller sees a 500."""


@dataclass(eq=False, slots=True)
class Tree:
    """The fields asked of an object, and the range asked of a list of them."""

    fields: dict[str, "Tree"] = field(default_factory=dict)
    start: int = 0
    stop: int | None = None


# A request selects fields by a `tree`, or else by the least visibility that a field must have. That is 1 for
# the object that was asked for, and one more for each level below it.
Selection = Tree | int


@dataclass(eq=False)
class Shape(Generic[T]):
    """What a Java class exports. A getter runs only if its field is selected."""

    java_class: str | None
    getters: Mapping[str, Callable[[T], object]]
    visibility: Mapping[str, int] = field(default_factory=dict)
    default_visibility: int = 1
    inline: frozenset[str] = frozenset()
    streamed: bool = False

    def __call__(self, subject: T) -> "Bean":
        return Bean(self, subject)


@dataclass(slots=True)
class Bean:
    """An object, together with the `Shape` by which it is exported."""

    shape: Shape[Any]
    subject: object


def record(java_class: str | None, **values: object) -> Bean:
    """Returns a bean for a small object whose values are already known, and are visible at any depth."""
    return Bean(_record_shape(java_class, tuple(values)), values)


@lru_cache(maxsize=256)
def _record_shape(java_class: str | None, names: tuple[str, ...]) -> Shape[dict[str, object]]:
    def getter(name: str) -> Callable[[dict[str, object]], object]:
        return lambda values: values[name]

    return Shape(java_class, {name: getter(name) for name in names}, default_visibility=999)


@lru_cache(maxsize=256)
def parse(text: str) -> Tree:
    tokens = _TOKEN.findall(text)[::-1]
    tree = Tree(_parse_fields(tokens))
    if tokens:
        raise BadTree(f"unexpected {tokens[-1]}")
    return tree


def _parse_fields(tokens: list[str]) -> dict[str, Tree]:
    fields: dict[str, Tree] = {}
    while True:
        if not tokens or tokens[-1][0] in "[],{":
            raise BadTree("expected a name")
        name = tokens.pop()
        child = fields[name] = Tree()
        if _take(tokens, "["):
            child.fields = _parse_fields(tokens)
            if not _take(tokens, "]"):
                raise BadTree("expected ]")
        if tokens and tokens[-1][0] == "{":
            child.start, child.stop = _parse_range(tokens.pop())
        if not _take(tokens, ","):
            return fields


def _take(tokens: list[str], token: str) -> bool:
    """Removes the next token if it is `token`, and returns whether it was. The list is in reverse order."""
    if not tokens or tokens[-1] != token:
        return False
    tokens.pop()
    return True


def _parse_range(token: str) -> tuple[int, int | None]:
    match = _RANGE.fullmatch(token)
    if match is None or token == "{}":
        raise BadTree(f"invalid range {token}")
    first, comma, last = match.groups()
    if not comma:
        return int(first), int(first) + 1
    return int(first or 0), int(last) if last else None


@lru_cache(maxsize=4096)
def _selected_fields(
    shape: Shape[Any], selection: Selection
) -> tuple[tuple[str, Callable[[Any], object], Selection], ...]:
    """Returns the selected fields, in the class's order and not the caller's. Unknown names are ignored."""
    selected: list[tuple[str, Callable[[Any], object], Selection]] = []
    for name, getter in shape.getters.items():
        if isinstance(selection, Tree):
            if child := selection.fields.get(name, selection.fields.get("*")):
                selected.append((name, getter, child))
        elif shape.visibility.get(name, shape.default_visibility) >= selection:
            selected.append((name, getter, selection if name in shape.inline else selection + 1))
    return tuple(selected)


def _ranged(values: Iterable[object], selection: Selection) -> Iterable[object]:
    return islice(values, selection.start, selection.stop) if isinstance(selection, Tree) else values


def render(value: Any, selection: Selection) -> object:
    if type(value) is Bean:
        shape, subject = value.shape, value.subject
        result: dict[str, object] = {"_class": shape.java_class} if shape.java_class else {}
        for name, getter, child in _selected_fields(shape, selection):
            member = getter(subject)
            result[name] = member if type(member) in _SCALARS else render(member, child)
        return result
    if type(value) in _SCALARS:
        return value
    if isinstance(value, dict):
        # A map's keys are no level of the `tree`: all are shown, and the selection applies to each value.
        return {key: render(member, selection) for key, member in value.items()}
    return [render(element, selection) for element in _ranged(value, selection)]


def stream(bean: Bean, selection: Selection) -> Iterator[bytes]:
    """Yields the same JSON as `render` gives, without ever holding the lists of a streamed shape."""
    pieces: list[str] = []
    size = 0
    for piece in _pieces(bean, selection):
        pieces.append(piece)
        size += len(piece)
        if size >= _CHUNK:
            yield "".join(pieces).encode()
            pieces, size = [], 0
    yield "".join(pieces).encode()


def _pieces(value: object, selection: Selection) -> Iterator[str]:
    if isinstance(value, Bean) and value.shape.streamed:
        java_class = value.shape.java_class
        yield f'{{"_class":"{java_class}"' if java_class else "{"
        for index, (name, getter, child) in enumerate(_selected_fields(value.shape, selection)):
            yield f',"{name}":' if index or java_class else f'"{name}":'
            yield from _pieces(getter(value.subject), child)
        yield "}"
    elif isinstance(value, Iterator):
        yield "["
        for index, element in enumerate(_ranged(value, selection)):
            if index:
                yield ","
            yield from _pieces(element, selection)
        yield "]"
    else:
        yield dumps(render(value, selection))
