"""Times, ids and links."""

import time
import zlib
from collections.abc import Mapping
from functools import lru_cache

# This stands for any time that nothing depends on, such as an account's creation.
LONG_AGO = "2020-01-01T00:00:00Z"


@lru_cache(maxsize=1024)
def stamp(seconds: int | None) -> str | None:
    return None if seconds is None else time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def id_of(name: str) -> int:
    """Returns a stable id for something that exists as soon as it is named, such as a user."""
    return zlib.crc32(name.lower().encode())


def links(url: str, paths: Mapping[str, str]) -> dict[str, str]:
    return {"url": url} | {f"{name}_url": url + path for name, path in paths.items()}


def plain(names: str, suffix: str = "") -> dict[str, str]:
    """Returns entries for `links` in which each link's path is its own name."""
    return {name: f"/{name}{suffix}" for name in names.split()}
