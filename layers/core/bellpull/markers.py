"""The hidden last line by which Bellpull knows its own comments."""

import re

_MARKER = re.compile(r"^<!-- bellpull:\d+ \S+ \S+ -->\s*\Z", re.MULTILINE)


def marker(request_id: str, post: str) -> str:
    """Returns the marker of a request's post, given the post's name. The 1 is the marker's format."""
    return f"<!-- bellpull:1 {request_id} {post} -->"


def is_marked(body: str) -> bool:
    """Returns whether a comment ends with a marker.

    A quoted reply does not count, because there the marker does not start its line.
    """
    return bool(_MARKER.search(body))
