"""Reads a job's name in the forms that people copy out of Jenkins. Raises `ValueError`, with advice."""

import re
from urllib.parse import unquote, urlsplit

from bellpull.config.mistakes import Table
from bellpull.config.model import plain_url

#: What may follow a job in its address.
_PAGE = re.compile(
    r"\d+|(last|first)\w*Build|api|build(WithParameters|TimeTrend)?|changes|config(ure|\.xml)|console\w*"
    r"|multi-pipeline-graph|pipeline-\w+|stages|workflow-stage|ws"
)


def locate(job: str, server: object, servers: Table) -> tuple[object, str]:
    """The server and the job's path. A URL tells the server, if `server` has not."""
    job = job.strip()
    if "://" not in job:
        return server, _from_name(job)
    address = plain_url(re.split("[?#]", job)[0])
    roots = {
        (name, root)
        for name, settings in servers.items()
        for root in _roots(settings)
        if server in (None, name) and f"{_comparable(address)}/".startswith(f"{root}/")
    }
    if not roots:
        which = "the server that server names" if server else "any server under [jenkins]"
        raise ValueError(f"is not on {which}. Correct the address, or give the job's path instead")
    longest = max((root for _, root in roots), key=len)
    names = sorted(name for name, root in roots if root == longest)
    if len(names) > 1:
        raise ValueError(f"is on more than one server. Set server to one of: {', '.join(names)}")
    segments = urlsplit(address).path.split("/")[len(urlsplit(longest).path.split("/")) :]
    return names[0], _from_segments(list(filter(None, segments)))


def _comparable(url: str) -> str:
    return re.sub(r"^(http://[^/]+):80(?=/|$)|^(https://[^/]+):443(?=/|$)", r"\1\2", url)


def _roots(server: object) -> list[str]:
    urls = [server.get(key) for key in ("url", "public_url")] if isinstance(server, dict) else []
    return [_comparable(plain_url(url)) for url in urls if isinstance(url, str)]


def _from_name(job: str) -> str:
    if "»" in job:
        return _joined([name.strip() for name in re.sub(r" #\d+$", "", job).split("»")])
    names = job.strip("/").split("/")
    if "job" in names[:-1] and names[0] in ("job", "view"):
        return _from_segments(names)
    if "job" in names[:-1]:
        raise ValueError(
            'looks like part of an address. Give the whole URL, or a path such as "folder/name".'
            ' If a folder is really called job, write "folder » job » name"'
        )
    # Jenkins itself puts %2F in the name of a branch's job, and allows no other escape.
    if re.search("%(?!2F)", job):
        raise ValueError("is percent-encoded. Write the characters themselves, or give the whole URL")
    return _joined(names)


def _from_segments(segments: list[str]) -> str:
    if segments[:2] == ["blue", "organizations"] and len(segments) > 3:
        return _joined(unquote(segments[3]).split("/"))
    if "my-views" in segments[:3]:
        segments = segments[segments.index("my-views") + 1 :]
    names = []
    while len(segments) > 1 and segments[0] in ("job", "view"):
        kind, name, *segments = segments
        names += [unquote(name)] * (kind == "job")
    if not names:
        raise ValueError("is not the address of a job. Copy one that has /job/ in it")
    if (segments and not _PAGE.fullmatch(segments[0])) or any("/" in name for name in names):
        raise ValueError("does not show where the job's name ends. Put /job/ before each folder and name")
    return _joined(names)


def _joined(names: list[str]) -> str:
    literal = re.sub(r"\{[\w.-]+\}", "x", "/".join(names))
    if {"", ".", ".."} & set(names) or re.search(r"[?*\\!@#$^&|<>\[\]:;{}]", literal):
        raise ValueError('is not a name that Jenkins allows. Write it like "folder/{base}/name"')
    return "/".join(names)
