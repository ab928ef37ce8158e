"""Describes a mistake in the settings by the key that the user wrote, which may be a shorthand."""

import re
from typing import Any

Table = dict[str, Any]
KeyPath = tuple[str | int, ...]

# A message repeats the key, and someone may have pasted a token, or a clone URL with a password, as a key.
_SECRET = re.compile(r"[^/]*:.*(?=@)|(?<=//).*(?=@)|(?:gh[pousr]|github_pat)_\w+|[0-9a-f]{32,}")


class Mistake(Exception):
    """A wrong setting. `advice` is the rest of a sentence that begins with the setting's key."""

    def __init__(self, key: KeyPath, advice: str) -> None:
        #: This is the setting's path in the expanded document.
        self.key = key
        self.advice = advice

    def worded(self, source: str, document: Table) -> str:
        """Returns the line that the user sees: the file, the key as `document` has it, and the advice."""
        parts = (_SECRET.sub("…", part) for part in _as_written(self.key, document))
        key = ".".join(part if re.fullmatch(r"[\w-]+", part, re.ASCII) else f'"{part}"' for part in parts)
        return f"{source}: {key}: {self.advice}."


def _as_written(path: KeyPath, document: Table) -> list[str]:
    """Returns the path of a setting before the shorthand was expanded.

    An inherited setting is traced to the table that it came from, such as `[defaults]`.
    """
    # pydantic adds list indexes to a path, and "[key]" when a table's key is at fault.
    parts = [part for part in path if isinstance(part, str) and part != "[key]"]
    if len(parts) < 3 or parts[0] != "repos":
        return parts
    repo_path, key = _existing_part(parts[:2], document), parts[2:]
    # These are the tables that the setting may have come from, the most specific first.
    tables = [repo_path, ["defaults"]]
    if key[0] == "pipelines" and len(key) > 2:
        pipeline_path, key = key[:2], key[2:]
        pipeline_tables = [table + pipeline_path for table in tables]
        tables = [table for table in pipeline_tables if _existing_part(table, document) == table] + tables

    def key_parts_found_in(table: list[str]) -> int:
        return len(_existing_part(table + key, document)[len(table) :])

    # If no table has the key, the first one wins, and that is where the key should be added.
    full_path = max(tables, key=key_parts_found_in) + key
    written = _existing_part(full_path, document)
    return written + full_path[len(written) :]


def _existing_part(parts: list[str], table: object) -> list[str]:
    """Returns as much of the path as the table has, in the table's own spelling."""
    if not parts or not isinstance(table, dict):
        return []
    other_spellings = (key for key in table if key.lower().removeprefix("--") == parts[0].lower())
    key = parts[0] if parts[0] in table else next(other_spellings, None)
    return [] if key is None else [key, *_existing_part(parts[1:], table[key])]
