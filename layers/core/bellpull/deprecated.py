"""Functions of the first release that Bellpull itself does not call. `aliases` leads here."""

from bellpull.jenkins.api import Jenkins
from bellpull.jenkins.cached_queue import CachedQueue
from bellpull.jenkins.kinds.parameterized import ParameterizedJob
from bellpull.records.observations import JenkinsSnapshot
from bellpull.records.run import Run


def check_job(self: Jenkins, job: str, parameters: dict[str, str]) -> int:
    return ParameterizedJob(self, job).check(parameters)


def survey(jenkins: Jenkins, job: str, runs: list[Run], queue: CachedQueue) -> dict[str, JenkinsSnapshot]:
    return ParameterizedJob(jenkins, job).snapshots(runs, queue)
