"""What the first release offered and Bellpull itself does not use. `aliases` leads here."""

import time

from bellpull.config import Config, Repo
from bellpull.deadline import FUNCTION_SECONDS, Deadline
from bellpull.engine.job_context import SECONDS_TO_START, SECONDS_TO_WORK
from bellpull.engine.queries import status_candidates_by_context
from bellpull.jenkins.api import Jenkins
from bellpull.jenkins.cached_queue import CachedQueue
from bellpull.jenkins.kinds.base import PollContext
from bellpull.jenkins.kinds.parameterized import ParameterizedJob
from bellpull.jenkins.orphans import with_orphans
from bellpull.messages import RepoRef
from bellpull.records.commit import Commit
from bellpull.records.failure_history import FailureHistory, FailureOccurrence
from bellpull.records.observations import JenkinsSnapshot
from bellpull.records.report import Label
from bellpull.records.request import Request
from bellpull.records.run import Run
from bellpull.registry import Registry
from bellpull.rules.flakes import label_from_history
from bellpull.rules.status import StatusCandidate
from bellpull.services import Services


def check_job(self: Jenkins, job: str, parameters: dict[str, str]) -> int:
    return ParameterizedJob(self, job).check_parameters(parameters)


def survey(jenkins: Jenkins, job: str, runs: list[Run], queue: CachedQueue) -> dict[str, JenkinsSnapshot]:
    poll = PollContext(queue, Deadline.of(None, time.time), other_runs=lambda run: [])
    snapshots = ParameterizedJob(jenkins, job).snapshots(runs, poll)
    return {run.id: with_orphans(lambda server: jenkins, run, snapshots[run.id], queue) for run in runs}


def repo_settings(self: Config, id: int, name: str) -> Repo | None:
    return Registry(self.repos).find(RepoRef(id=id, name=name))


def label_failure(self: FailureHistory, failure: FailureOccurrence, base_build: str | None) -> Label:
    return label_from_history(self, failure, base_build)


def status_candidates(services: Services, commit: Commit, context: str) -> list[StatusCandidate]:
    return status_candidates_by_context(services, commit).get(context.lower(), [])


#: The seconds into an invocation after which no build is started, and after which no other work is begun.
START_SECONDS = FUNCTION_SECONDS - SECONDS_TO_START
WORK_SECONDS = FUNCTION_SECONDS - SECONDS_TO_WORK
Tracked = tuple[Request, Run]
