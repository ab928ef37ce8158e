"""Matches the entries of `child_jobs`, which may be globs and may be on other servers, with jobs."""

from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase

from bellpull.config.jobs import is_glob, split_server
from bellpull.jenkins.api import Jenkins, job_path
from bellpull.jenkins.models import JenkinsModel
from bellpull.jenkins.servers import server_of
from bellpull.records.observations import Job


class _ListedItem(JenkinsModel):
    name: str
    #: A folder has no such field.
    buildable: bool | None = None


class _Folder(JenkinsModel):
    jobs: tuple[_ListedItem, ...] = ()


def child_jobs_named_by(servers: Callable[[str], Jenkins], own_server: str, entry: str) -> list[Job]:
    """Returns the jobs that a filled-in entry of `child_jobs` stands for. It may raise `ServiceError`.

    A glob gives the jobs that match it at present, which may be none. Any other entry gives one job, whether
    or not that exists.
    """
    server, pattern = split_server(entry, own_server)
    paths = _expand(servers(server), [], pattern.split("/")) if is_glob(pattern) else [pattern]
    return [Job(server=server, path=path) for path in paths]


def is_among(job: str, child_jobs: Iterable[str]) -> bool:
    """Returns whether one of these entries of `child_jobs` matches the job."""
    names = job.split("/")
    patterns = (entry.split("/") for entry in child_jobs if server_of(entry) == server_of(job))
    return any(len(pattern) == len(names) and all(map(_matches, names, pattern)) for pattern in patterns)


def _matches(name: str, pattern: str) -> bool:
    return fnmatchcase(name.casefold(), pattern.casefold())


def _expand(jenkins: Jenkins, folders: list[str], patterns: list[str]) -> list[str]:
    """Returns the paths of the jobs below a folder whose remaining names match the patterns."""
    pattern, *rest = patterns
    if rest and not is_glob(pattern):
        return _expand(jenkins, [*folders, pattern], rest)
    page = f"{job_path('/'.join(folders)) if folders else ''}/api/json"
    folder = jenkins.find(page, _Folder, tree="jobs[name,buildable]") or _Folder()
    items = [item for item in folder.jobs if _matches(item.name, pattern)]
    if not rest:
        return ["/".join([*folders, item.name]) for item in items if item.buildable is not None]
    return [path for item in items for path in _expand(jenkins, [*folders, item.name], rest)]
