"""A mistake in the settings, and the key that the user wrote for it."""

import re
from typing import Any

Table = dict[str, Any]
KeyPath = tuple[str | int, ...]

# A key is echoed, and someone may have pasted a clone URL or a token as one.
_SECRET = re.compile(r"[^/]*:.*(?=@)|(?<=//).*(?=@)|(?:gh[pousr]|github_pat)_\w+|[0-9a-f]{32,}")


class Mistake(Exception):
    def __init__(self, key: KeyPath, advice: str) -> None:
        #: Its place in the expanded document.
        self.key = key
        self.advice = advice

    def worded(self, source: str, document: Table) -> str:
        parts = (_SECRET.sub("…", part) for part in _as_written(self.key, document))
        key = ".".join(part if re.fullmatch(r"[\w-]+", part, re.ASCII) else f'"{part}"' for part in parts)
        return f"{source}: {key}: {self.advice}."


def _as_written(path: KeyPath, document: Table) -> list[str]:
    """Before the shorthand was expanded, and in the table that it was inherited from."""
    parts = [part for part in path if isinstance(part, str) and part != "[key]"]
    if len(parts) < 3 or parts[0] != "repos":
        return parts
    repo = _follow(parts[:2], document)
    tables, key = [repo, ["defaults"]], parts[2:]
    if key[0] == "pipelines" and len(key) > 2:
        named = [[*table, *key[:2]] for table in tables]
        tables = [table for table in named if _follow(table, document) == table] + tables
        key = key[2:]
    # The table that holds most of the key, or else the one that should.
    table = max(tables, key=lambda table: len(_follow(table + key, document)[len(table) :]))
    found = _follow(table + key, document)
    return found + (table + key)[len(found) :]


def _follow(parts: list[str], table: object) -> list[str]:
    """As much of the path as the document has, in its own spelling."""
    if not parts or not isinstance(table, dict):
        return []
    alike = (key for key in table if key.lower().removeprefix("--") == parts[0].lower())
    key = parts[0] if parts[0] in table else next(alike, None)
    return [] if key is None else [key, *_follow(parts[1:], table[key])]
