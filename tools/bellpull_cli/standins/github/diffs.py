"""Differences between two trees, and merges of two versions of a file."""

import difflib
import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

Content = str | bytes

# GitHub omits large patches without saying how large; these are the limits of its web view.
PATCH_LINES = 20_000
PATCH_BYTES = 500_000


@dataclass(frozen=True)
class Change:
    path: str
    status: str
    sha: str
    additions: int = 0
    deletions: int = 0
    patch: str | None = None
    previous_path: str | None = None


@lru_cache(maxsize=4096)
def blob_sha(content: Content) -> str:
    data = content.encode() if isinstance(content, str) else content
    return hashlib.sha1(b"blob %d\0%b" % (len(data), data)).hexdigest()


def diff(old: Mapping[str, Content], new: Mapping[str, Content]) -> list[Change]:
    removed = {path: old[path] for path in sorted(old) if path not in new}
    changes = []
    for path, content in sorted(new.items()):
        if path in old:
            if old[path] != content:
                changes.append(_change(path, "modified", old[path], content))
        elif source := next((old_path for old_path in removed if removed[old_path] == content), None):
            del removed[source]
            changes.append(Change(path, "renamed", blob_sha(content), previous_path=source))
        else:
            changes.append(_change(path, "added", "", content))
    changes += [_change(path, "removed", content, "") for path, content in removed.items()]
    return sorted(changes, key=lambda change: change.path)


def merge(path: str, old: Content | None, ours: Content | None, theirs: Content | None) -> Content | None:
    """Merges two versions of a file line by line, or raises `ValueError` if they conflict."""
    if ours in (old, theirs):
        return theirs
    if not (isinstance(old, str) and isinstance(ours, str) and isinstance(theirs, str)):
        raise ValueError(f"merge conflict in {path}")
    lines = _lines(old)
    edits = {
        (start, end, "".join(side[first:last]))
        for side in (_lines(ours), _lines(theirs))
        for tag, start, end, first, last in difflib.SequenceMatcher(None, lines, side).get_opcodes()
        if tag != "equal"
    }
    # Edits are applied from the bottom up, so that line numbers hold. Two edits that touch are a conflict.
    last_edit_start = len(lines) + 1
    for start, end, text in sorted(edits, reverse=True):
        if end >= last_edit_start:
            raise ValueError(f"merge conflict in {path}")
        lines[start:end] = [text]
        last_edit_start = start
    return "".join(lines)


def _lines(text: str) -> list[str]:
    # `splitlines` also breaks at form feeds and other characters, which Git does not.
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def _change(path: str, status: str, old: Content, new: Content) -> Change:
    sha = blob_sha(old if status == "removed" else new)
    if isinstance(old, bytes) or isinstance(new, bytes):
        return Change(path, status, sha)
    lines = list(difflib.unified_diff(_lines(old), _lines(new)))[2:]
    ended = (line if line.endswith("\n") else line + "\n\\ No newline at end of file\n" for line in lines)
    patch = "".join(ended).removesuffix("\n")
    is_shown = patch and len(lines) <= PATCH_LINES and len(patch.encode()) <= PATCH_BYTES
    signs = [line[0] for line in lines]
    return Change(path, status, sha, signs.count("+"), signs.count("-"), patch if is_shown else None)
