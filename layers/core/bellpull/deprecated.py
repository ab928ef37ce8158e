"""Functions of the first release that Bellpull itself does not call. `aliases` leads here."""

from bellpull.config import Config, Repo
from bellpull.engine.queries import status_candidates_by_context
from bellpull.jenkins.api import Jenkins
from bellpull.jenkins.cached_queue import CachedQueue
from bellpull.jenkins.kinds.parameterized import ParameterizedJob
from bellpull.messages import RepoRef
from bellpull.records.commit import Commit
from bellpull.records.observations import JenkinsSnapshot
from bellpull.records.run import Run
from bellpull.registry import Registry
from bellpull.rules.status import StatusCandidate
from bellpull.services import Services


def check_job(self: Jenkins, job: str, parameters: dict[str, str]) -> int:
    return ParameterizedJob(self, job).check(parameters)


def survey(jenkins: Jenkins, job: str, runs: list[Run], queue: CachedQueue) -> dict[str, JenkinsSnapshot]:
    return ParameterizedJob(jenkins, job).snapshots(runs, queue)


def repo_settings(self: Config, id: int, name: str) -> Repo | None:
    return Registry(self.repos).find(RepoRef(id=id, name=name))


def status_candidates(services: Services, commit: Commit, context: str) -> list[StatusCandidate]:
    return status_candidates_by_context(services, commit).get(context.lower(), [])
