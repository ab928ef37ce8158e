"""The hidden last line by which Bellpull knows its own comments."""

import re

_MARKER = re.compile(r"^<!-- bellpull:\d+ \S+ \S+ -->\s*\Z", re.MULTILINE)


def marker(request_id: str, post: str) -> str:
    return f"<!-- bellpull:1 {request_id} {post} -->"


def is_marked(body: str) -> bool:
    """A quoted reply does not count, because there the marker does not start its line."""
    return bool(_MARKER.search(body))
