"""Expands what the file may abbreviate: `[defaults]`, `job = …`, flag sets and pasted URLs."""

import re

from bellpull.commands.flags import BUILT_IN_FLAGS, FLAG_SETS
from bellpull.commands.similarity import nearest
from bellpull.config.jobs import locate
from bellpull.config.mistakes import KeyPath, Mistake, Table
from bellpull.config.model import SOLE_PIPELINE, Pipeline


def expand(document: Table) -> Table:
    expanded = {key: value for key, value in document.items() if key != "defaults"}
    if "repos" not in document:
        return expanded
    defaults = _table(document, "defaults", ())
    servers = _table(document, "jenkins", ())
    if "id" in defaults:
        raise Mistake(("defaults", "id"), "belongs to one repository. Move it there")
    repos: Table = {}
    for name in _table(document, "repos", ()):
        if not re.fullmatch(r"[\w.-]+/[\w.-]+", name) or name.endswith(".git"):
            raise Mistake(("repos", name), 'must be named like [repos."owner/name"]')
        if name.lower() in repos:
            raise Mistake(("repos", name), "appears twice, for letter case does not count. Keep one")
        own = _table(document["repos"], name, ("repos",))
        repo = _merged(defaults, own)
        repos[name.lower()] = _repo(dict(repo), servers, ("repos", name))
        if "job" in own and repo.get("pipelines") and all("job" in one for one in repo["pipelines"].values()):
            raise Mistake(
                ("repos", name, "job"), "is not used, as each pipeline has its own. Make it one of them"
            )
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
        name, changes = written.removeprefix("--"), _table(own, written, (*here, "flags"))
        if "name" in changes:
            raise Mistake((*here, "flags", name, "name"), "is not a setting. Remove it; the key is the name")
        # Amending a flag from outside the set must not turn it into a bare switch.
        declared = name not in BUILT_IN_FLAGS or "help" in changes
        base = flags.get(name) or ({} if declared else BUILT_IN_FLAGS[name].model_dump())
        flags[name] = base | changes | {"name": name}
    if not isinstance(dropped, list):
        raise Mistake((*here, "drop_flags"), 'must be a list, such as ["debug"]')
    names = [str(name).removeprefix("--") for name in dropped]
    # One list under `[defaults]` may serve repositories with different sets.
    if wrong := next((name for name in names if name not in flags | BUILT_IN_FLAGS), None):
        known = ", ".join(nearest(wrong, flags) or flags)
        raise Mistake((*here, "drop_flags"), f"names {wrong}, which is not a flag. Use: {known}")
    return {name: flag for name, flag in flags.items() if name not in names}


def _located(pipeline: Table, servers: Table, here: KeyPath) -> Table:
    """Turns each job into a path, and works out the server."""
    located = dict(pipeline)

    def path(job: object, key: str) -> object:
        if not isinstance(job, str):
            return job
        try:
            server, name = locate(job, located.get("server"), servers)
        except ValueError as error:
            raise Mistake((*here, key), str(error)) from None
        if server is not None:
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
