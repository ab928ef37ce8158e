"""Expands what the file may abbreviate: `[defaults]`, `job = …`, flag sets and pasted URLs."""

import re

from bellpull.commands.flags import BUILT_IN_FLAGS, FLAG_SETS
from bellpull.commands.similarity import nearest
from bellpull.config.jobs import locate, locate_child
from bellpull.config.mistakes import KeyPath, Mistake, Table
from bellpull.config.model import SOLE_PIPELINE
from bellpull.config.pipeline import Pipeline
from bellpull.registry import is_wildcard


def expand(document: Table) -> Table:
    """Returns the document in the shape of `Config`, with every repository and pipeline spelt out in full."""
    expanded = {key: value for key, value in document.items() if key != "defaults"}
    if "repos" not in document:
        return expanded
    defaults = _table(document, "defaults", ())
    servers = _table(document, "jenkins", ())
    if "id" in defaults:
        raise Mistake(("defaults", "id"), "belongs to one repository. Move it there")
    if "exclude" in defaults:
        raise Mistake(("defaults", "exclude"), 'belongs under [repos."owner/*"]. Move it there')
    repos: Table = {}
    for name in _table(document, "repos", ()):
        _check_name(name)
        if name.lower() in repos:
            raise Mistake(("repos", name), "appears twice, for letter case does not count. Keep one")
        own = _table(document["repos"], name, ("repos",))
        repo = _merge_tables(defaults, _with_plain_exclusions(own, name))
        repos[name.lower()] = _expand_repo(dict(repo), servers, ("repos", name))
        pipelines = repo.get("pipelines")
        if "job" in own and pipelines and all("job" in pipeline for pipeline in pipelines.values()):
            raise Mistake(
                ("repos", name, "job"), "is not used, as each pipeline has its own. Make it one of them"
            )
    return expanded | {"repos": repos}


def _check_name(name: str) -> None:
    if re.fullmatch(r"[\w.-]+/([\w.-]+|\*)", name) and not name.endswith(".git"):
        return
    if "*" in name:
        raise Mistake(("repos", name), 'may have a * only as in [repos."owner/*"]. Narrow that with exclude')
    raise Mistake(("repos", name), 'must be named like [repos."owner/name"]')


def _with_plain_exclusions(repo: Table, name: str) -> Table:
    """Returns the table with each name in `exclude` in lower case, and without its owner."""
    if is_wildcard(name) and "id" in repo:
        raise Mistake(("repos", name, "id"), "belongs to one repository. Give that one a table of its own")
    if "exclude" not in repo:
        return repo
    key, written = ("repos", name, "exclude"), repo["exclude"]
    if not is_wildcard(name):
        raise Mistake(key, 'belongs under [repos."owner/*"]. Move it there')
    if not isinstance(written, list) or not all(isinstance(pattern, str) for pattern in written):
        raise Mistake(key, 'must be a list, such as ["website", "old-*"]')
    patterns = [pattern.lower().removeprefix(name.lower().removesuffix("*")) for pattern in written]
    if not all(re.fullmatch(r"[\w.*-]+", pattern) and not pattern.endswith(".git") for pattern in patterns):
        raise Mistake(key, 'must hold names of this owner\'s repositories, such as "website" or "old-*"')
    return repo | {"exclude": patterns}


def _table(parent: Table, key: str, path: KeyPath) -> Table:
    """Returns the table under `key`, or an empty one. `path` leads to `parent`, and is used in a mistake."""
    value = parent.get(key, {})
    if not isinstance(value, dict):
        raise Mistake((*path, key), "must be a table")
    return value


def _merge_tables(base: Table, overrides: Table) -> Table:
    """Merges two tables key by key. A job's `parameters` belong together, so they are replaced whole."""
    merged = base | overrides
    for key in base.keys() & overrides.keys() - {"parameters"}:
        if isinstance(base[key], dict) and isinstance(overrides[key], dict):
            merged[key] = _merge_tables(base[key], overrides[key])
    return merged


def _expand_repo(repo: Table, servers: Table, path: KeyPath) -> Table:
    """Moves the repository's pipeline settings into each of its pipelines, and expands its flags."""
    shared = {key: repo.pop(key) for key in list(repo) if key in Pipeline.model_fields}
    named = _table(repo, "pipelines", path)
    # The only pipeline is required even with `labels`, or the merge queue would wait for it in vain.
    pipelines = {} if named else {SOLE_PIPELINE: {"required": True} | shared}
    for name in named:
        own = _table(named, name, (*path, "pipelines"))
        pipelines[name] = {"context": f"ci/jenkins/{name}"} | shared | own
    if len({name.lower() for name in pipelines}) < len(pipelines):
        raise Mistake((*path, "pipelines"), "has names that differ only in letter case. Rename one")
    located = {name: _locate_jobs(pipelines[name], servers, (*path, "pipelines", name)) for name in pipelines}
    flags = _expand_flags(repo, path)
    return repo | {"flags": flags, "pipelines": located}


def _expand_flags(repo: Table, path: KeyPath) -> Table:
    """Returns the repository's flags by name, and removes `flag_set` and `drop_flags` from `repo`."""
    flag_set, dropped = repo.pop("flag_set", "gpu"), repo.pop("drop_flags", [])
    if not isinstance(flag_set, str) or flag_set not in FLAG_SETS:
        raise Mistake((*path, "flag_set"), f"must be one of: {', '.join(FLAG_SETS)}")
    flags = {flag.name: flag.model_dump() for flag in FLAG_SETS[flag_set]}
    own = _table(repo, "flags", path)
    for written in own:
        name, changes = written.removeprefix("--"), _table(own, written, (*path, "flags"))
        if "name" in changes:
            raise Mistake((*path, "flags", name, "name"), "is not a setting. Remove it; the key is the name")
        # Amending a flag from outside the set must not turn it into a bare switch.
        amends_built_in = name in BUILT_IN_FLAGS and "help" not in changes
        if amends_built_in and name not in flags:
            flags[name] = BUILT_IN_FLAGS[name].model_dump()
        flags[name] = flags.get(name, {}) | changes | {"name": name}
    if not isinstance(dropped, list):
        raise Mistake((*path, "drop_flags"), 'must be a list, such as ["debug"]')
    names = [str(name).removeprefix("--") for name in dropped]
    # Any built-in flag may be named, because one list under `[defaults]` may serve several flag sets.
    if wrong := next((name for name in names if name not in flags | BUILT_IN_FLAGS), None):
        known = ", ".join(nearest(wrong, flags) or flags)
        raise Mistake((*path, "drop_flags"), f"names {wrong}, which is not a flag. Use: {known}")
    return {name: flag for name, flag in flags.items() if name not in names}


def _locate_jobs(pipeline: Table, servers: Table, path: KeyPath) -> Table:
    """Returns the pipeline with each job turned into a path, and with its server filled in."""
    located = dict(pipeline)

    def job_path(job: object, key: str) -> object:
        if not isinstance(job, str):
            return job
        try:
            server, name = locate(job, located.get("server"), servers)
        except ValueError as error:
            raise Mistake((*path, key), str(error)) from None
        if server is not None:
            located["server"] = server
        return name

    for key in ("job", "base_job"):
        if key in located:
            located[key] = job_path(located[key], key)
    if len(servers) == 1:
        located.setdefault("server", next(iter(servers)))
    if isinstance(children := located.get("child_jobs"), list):
        # If nothing else has named the server, the first child that is given as a URL does.
        if "server" not in located and (urls := [job for job in children if "://" in str(job)]):
            job_path(str(urls[0]).replace("*", "x"), "child_jobs")
        try:
            located["child_jobs"] = [
                locate_child(job, located.get("server"), servers) if isinstance(job, str) else job
                for job in children
            ]
        except ValueError as error:
            raise Mistake((*path, "child_jobs"), str(error)) from None
    return located
