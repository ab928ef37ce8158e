"""Expands what the file may abbreviate: `[defaults]`, `job = …`, flag sets and pasted URLs."""

import re
from typing import Any
from urllib.parse import unquote, urlsplit

from bellpull.commands.flags import FLAG_SETS
from bellpull.config.model import SOLE_PIPELINE, Pipeline

Table = dict[str, Any]
KeyPath = tuple[str | int, ...]


class Mistake(Exception):
    def __init__(self, key: KeyPath, advice: str) -> None:
        self.key = key
        self.advice = advice


def expand(document: Table) -> Table:
    expanded = {key: value for key, value in document.items() if key != "defaults"}
    if "repos" not in document:
        return expanded
    defaults = _table(document, "defaults", ())
    servers = _table(document, "jenkins", ())
    repos: Table = {}
    for name in _table(document, "repos", ()):
        if not re.fullmatch(r"[\w.-]+/[\w.-]+", name) or name.endswith(".git"):
            raise Mistake(("repos", name), 'must be named like [repos."owner/name"]')
        if name.lower() in repos:
            raise Mistake(("repos", name), "appears twice, for letter case does not count. Keep one")
        repo = _merged(defaults, _table(document["repos"], name, ("repos",)))
        repos[name.lower()] = _repo(repo, servers, ("repos", name))
    return expanded | {"repos": repos}


def _table(parent: Table, key: str, here: KeyPath) -> Table:
    value = parent.get(key, {})
    if not isinstance(value, dict):
        raise Mistake((*here, key), "must be a table")
    return value


def _merged(base: Table, over: Table) -> Table:
    """Tables merge key by key. A job's parameters are one whole, so they are replaced."""
    merged = base | over
    for key in base.keys() & over.keys() - {"parameters"}:
        if isinstance(base[key], dict) and isinstance(over[key], dict):
            merged[key] = _merged(base[key], over[key])
    return merged


def _repo(repo: Table, servers: Table, here: KeyPath) -> Table:
    shared = {key: repo.pop(key) for key in list(repo) if key in Pipeline.model_fields}
    named = _table(repo, "pipelines", here)
    pipelines = {} if named else {SOLE_PIPELINE: shared}
    for name in named:
        own = _table(named, name, (*here, "pipelines"))
        pipelines[name] = {"context": f"ci/jenkins/{name}"} | shared | own
    if len({name.lower() for name in pipelines}) < len(pipelines):
        raise Mistake((*here, "pipelines"), "has names that differ only in letter case. Rename one")
    located = {name: _located(pipelines[name], servers, (*here, "pipelines", name)) for name in pipelines}
    flags = _flags(repo, here)
    return repo | {"flags": flags, "pipelines": located}


def _flags(repo: Table, here: KeyPath) -> Table:
    chosen, dropped = repo.pop("flag_set", "gpu"), repo.pop("drop_flags", [])
    if not isinstance(chosen, str) or chosen not in FLAG_SETS:
        raise Mistake((*here, "flag_set"), f"must be one of: {', '.join(FLAG_SETS)}")
    flags = {flag.name: flag.model_dump() for flag in FLAG_SETS[chosen]}
    own = _table(repo, "flags", here)
    for written in own:
        name = written.removeprefix("--")
        flags[name] = flags.get(name, {}) | _table(own, written, (*here, "flags")) | {"name": name}
    if not isinstance(dropped, list):
        raise Mistake((*here, "drop_flags"), 'must be a list, such as ["debug"]')
    for name in dropped:
        if not flags.pop(str(name).removeprefix("--"), None):
            raise Mistake((*here, "drop_flags"), f"names {name}, which is not one of: {', '.join(flags)}")
    return flags


def _located(pipeline: Table, servers: Table, here: KeyPath) -> Table:
    """Turns each job into a path, and works out the server."""
    located = dict(pipeline)

    def path(job: object, key: str) -> object:
        if not isinstance(job, str):
            return job
        if "://" not in job:
            return job.strip().strip("/")
        server, name = _from_url(job.strip(), located.get("server"), servers, (*here, key))
        located["server"] = server
        return name

    for key in ("job", "base_job"):
        if key in located:
            located[key] = path(located[key], key)
    if isinstance(located.get("child_jobs"), list):
        located["child_jobs"] = [path(job, "child_jobs") for job in located["child_jobs"]]
    if len(servers) == 1:
        located.setdefault("server", next(iter(servers)))
    return located


def _from_url(url: str, named: object, servers: Table, here: KeyPath) -> tuple[str, str]:
    root = re.split("/(?:job|view)/", url)[0]
    names = re.findall("/job/([^/]+)", urlsplit(url).path)
    if not names:
        raise Mistake(here, "is not the address of a job. Copy one that has /job/ in it")
    matching = [
        name
        for name, server in servers.items()
        if isinstance(server, dict)
        and named in (None, name)
        and root.lower()
        in (str(server.get(key)).strip().rstrip("/").lower() for key in ("url", "public_url"))
    ]
    if len(matching) > 1:
        raise Mistake(here, f"is on more than one server. Set server to one of: {', '.join(matching)}")
    if not matching:
        which = f"the server {named}" if named else "any server under [jenkins]"
        raise Mistake(here, f"is not on {which}. Correct the address, or give the job's path instead")
    return matching[0], "/".join(map(unquote, names))
