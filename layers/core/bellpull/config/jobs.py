"""Reads a job's name in any of the forms that people copy out of Jenkins.

A form that cannot be read raises `ValueError`, with advice.
"""

import re
from contextlib import suppress
from urllib.parse import unquote, urlsplit

from bellpull.config.field_types import plain_url
from bellpull.config.mistakes import Table

#: Matches the pages that may follow a job's name in a URL, such as a build's number or `configure`.
_JOB_PAGE = re.compile(
    r"\d+|(last|first)\w*Build|api|build(WithParameters|TimeTrend)?|changes|config(ure|\.xml)|console\w*"
    r"|multi-pipeline-graph|pipeline-\w+|stages|workflow-stage|ws"
)
#: Jenkins allows no colon in a job's name, and Git allows none in a branch's.
_ON_A_SERVER = re.compile(r"([^/:»]+):(?!//)(.*)")


def locate(job: str, server: object, servers: Table) -> tuple[object, str]:
    """Returns the server's name and the job's path. If `server` is None, a job's URL decides the server."""
    name, path = _locate(job, server, servers)
    _check_path(path)
    return name, path


def locate_child(job: str, own_server: object, servers: Table) -> str:
    """Returns an entry of `child_jobs` as a path or a glob. One on another server begins with `server:`."""
    server: object
    server, job = split_server(job.strip(), "")
    if server and server not in servers:
        raise ValueError(
            f"names the server {server}, which is not under [jenkins]. Use: {', '.join(servers)}"
        )
    if "://" in job and not server:
        server = _server_of_child(job, own_server, servers)
    server, path = _locate(job, server or own_server, servers)
    if "**" in path:
        raise ValueError('has **, which is not supported. Write one * for each folder, as in "tests/*/*"')
    _check_path(re.sub("[*?]", "x", path))
    return path if server == own_server else f"{server}:{path}"


def split_server(job: str, own_server: str) -> tuple[str, str]:
    """Returns the server's name and the path, given `server:path` or a path on `own_server`."""
    named = _ON_A_SERVER.fullmatch(job)
    return (named[1], named[2]) if named else (own_server, job)


def is_glob(path: str) -> bool:
    return "*" in path or "?" in path


def _server_of_child(url: str, own_server: object, servers: Table) -> str:
    """Returns the server that has the URL. Of several with the same address, the pipeline's own is meant."""
    address = _address_in(url)
    try:
        return _find_server(address, None, servers)[0]
    except ValueError as error:
        with suppress(ValueError):
            return _find_server(address, own_server, servers)[0]
        raise error


def _address_in(url: str) -> str:
    return plain_url(re.split("[?#]", url)[0])


def _locate(job: str, server: object, servers: Table) -> tuple[object, str]:
    job = job.strip()
    if "://" not in job:
        return server, _path_from_name(job)
    address = _address_in(job)
    name, root = _find_server(address, server, servers)
    root_depth = len(urlsplit(root).path.split("/"))
    segments = urlsplit(address).path.split("/")[root_depth:]
    return name, _path_from_url_segments(list(filter(None, segments)))


def _find_server(address: str, chosen: object, servers: Table) -> tuple[str, str]:
    """Returns the name and root URL of the server that has the address. It must be `chosen`, if any is."""
    candidates = {
        (name, root)
        for name, settings in servers.items()
        for root in _root_urls(settings)
        if chosen in (None, name) and f"{_without_default_port(address)}/".startswith(f"{root}/")
    }
    if not candidates:
        which = "the server that server names" if chosen else "any server under [jenkins]"
        raise ValueError(f"is not on {which}. Correct the address, or give the job's path instead")
    # One server's root may lie below another's, so the longest root that fits is the one meant.
    longest_root = max((root for _, root in candidates), key=len)
    names = sorted(name for name, root in candidates if root == longest_root)
    if len(names) > 1:
        raise ValueError(f"is on more than one server. Set server to one of: {', '.join(names)}")
    return names[0], longest_root


def _without_default_port(url: str) -> str:
    return re.sub(r"^(http://[^/]+):80(?=/|$)|^(https://[^/]+):443(?=/|$)", r"\1\2", url)


def _root_urls(server: object) -> list[str]:
    """Returns the addresses at which a server's jobs may have been seen: its `url` and its `public_url`."""
    urls = [server.get(key) for key in ("url", "public_url")] if isinstance(server, dict) else []
    return [_without_default_port(plain_url(url)) for url in urls if isinstance(url, str)]


def _path_from_name(job: str) -> str:
    """Returns the job's path from `folder/name`, `folder » name #12` or `job/folder/job/name`."""
    if "»" in job:
        return "/".join(name.strip() for name in re.sub(r" #\d+$", "", job).split("»"))
    names = job.strip("/").split("/")
    if "job" in names[:-1] and names[0] in ("job", "view"):
        return _path_from_url_segments(names)
    if "job" in names[:-1]:
        raise ValueError(
            'looks like part of an address. Give the whole URL, or a path such as "folder/name".'
            ' If a folder is really called job, write "folder » job » name"'
        )
    # Jenkins itself puts %2F in the name of a branch's job, and allows no other escape.
    if re.search("%(?!2F)", job):
        raise ValueError("is percent-encoded. Write the characters themselves, or give the whole URL")
    return "/".join(names)


def _path_from_url_segments(segments: list[str]) -> str:
    """Returns the job's path from the part of its URL below the server's root, classic or Blue Ocean."""
    if segments[:2] == ["blue", "organizations"] and len(segments) > 3:
        return unquote(segments[3])
    if "my-views" in segments[:3]:
        segments = segments[segments.index("my-views") + 1 :]
    names = []
    while len(segments) > 1 and segments[0] in ("job", "view"):
        kind, name, *segments = segments
        if kind == "job":
            names.append(unquote(name))
    if not names:
        raise ValueError("is not the address of a job. Copy one that has /job/ in it")
    has_unknown_ending = segments and not _JOB_PAGE.fullmatch(segments[0])
    if has_unknown_ending or any("/" in name for name in names):
        raise ValueError("does not show where the job's name ends. Put /job/ before each folder and name")
    return "/".join(names)


def _check_path(path: str) -> None:
    without_variables = re.sub(r"\{[\w.-]+\}", "x", path)
    if {"", ".", ".."} & set(path.split("/")) or re.search(r"[?*\\!@#$^&|<>\[\]:;{}]", without_variables):
        raise ValueError('is not a name that Jenkins allows. Write it like "folder/{base}/name"')
