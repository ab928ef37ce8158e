"""A multibranch project, which has a job for each pull request and branch, and picks each build's commit.

A branch job gets its parameters from its Jenkinsfile, and only while a build runs. So its first build has
no `BOT_RUN_ID`, and many never have one. `rules/ownership.py` decides whose such a build is.
"""

from collections.abc import Iterable, Mapping
from functools import cache, cached_property, partial

from bellpull.config.templates import RUN_ID_PARAMETER
from bellpull.http import ServiceError, Unavailable
from bellpull.jenkins import history, models
from bellpull.jenkins.api import JenkinsRejected, fault_of, job_path
from bellpull.jenkins.kinds.base import CheckedJob, JobKind, PollContext
from bellpull.records.observations import Build, Fault, JenkinsSnapshot, Origin, QueueItem, same_job
from bellpull.records.run import Run
from bellpull.rules.branch_jobs import other_names_for
from bellpull.rules.ownership import Candidate, ownership
from bellpull.telemetry import logger

#: For up to this many running builds, asking for each costs Jenkins less than listing every job.
_FEW_BUILDS = 3
#: A branch job is read only while this much time is left, so that there is time to act on what was read.
_SECONDS_TO_READ = 20


class BranchJobMissing(Exception):
    """The project has no job yet for the run's pull request or branch, or none that can be built."""


class MultibranchProject(JobKind):
    def check(self, run: Run, parameters: Mapping[str, str]) -> CheckedJob:
        """Also raises `BranchJobMissing`."""
        try:
            return self._checked_job(run, parameters)
        except Unavailable as error:
            raise JenkinsRejected(self._fault_of_one_job(run, error).cause) from error

    def _checked_job(self, run: Run, parameters: Mapping[str, str]) -> CheckedJob:
        job = self.buildable_job(run)
        if undeclared := [name for name in run.required_parameters if name not in job.parameters]:
            raise JenkinsRejected("branch-parameters", ", ".join(undeclared))
        # Builds without the run's id cannot be told apart for certain, so they must all be alike.
        accepted = job.parameters.keys() & parameters.keys() if RUN_ID_PARAMETER in job.parameters else set()
        if choices := job.refused_choices({name: parameters[name] for name in sorted(accepted)}):
            raise JenkinsRejected("choice", choices[0])
        return CheckedJob(job.next_build_number, frozenset(accepted), has_parameters=bool(job.parameters))

    def trigger(self, run: Run, job: CheckedJob, parameters: dict[str, str]) -> int:
        try:
            return self._send_trigger(run, job, parameters)
        except JenkinsRejected as rejection:
            if rejection.status != 400:
                raise
        # Another build has just given the job its parameters, or taken them away. Nothing was queued.
        try:
            return self._send_trigger(run, self._checked_job(run, parameters), parameters)
        except BranchJobMissing:
            raise JenkinsRejected("no-branch-job") from None

    def snapshots(self, runs: list[Run], poll: PollContext) -> Mapping[str, JenkinsSnapshot | Fault]:
        needs_queue = any(run.phase != "building" or run.watch_until for run in runs)
        # The queue is read before the builds, so that nothing can slip from the one to the other unseen.
        items = poll.queue.items() if needs_queue else []
        snapshots: dict[str, JenkinsSnapshot | Fault] = {**self._unchanged_snapshots(runs, poll.queue.began)}
        for run in sorted(runs, key=lambda run: run.cancel is None):
            if run.id in snapshots or not poll.deadline.leaves(_SECONDS_TO_READ):
                continue
            try:
                snapshots[run.id] = self._snapshot(run, items, poll)
            except ServiceError as error:
                snapshots[run.id] = self._fault_of_one_job(run, error)
        return snapshots

    def queue_item_of(self, run: Run) -> QueueItem | None:
        item = self.jenkins.queue_item(run.queue_id) if run.queue_id else None
        if not item or not same_job(item.job, run.plan.job):
            return None
        return item if ownership(run, self._item_candidate(item), other_runs=list) else None

    def has_build_of(self, run: Run, run_id: str, number: int) -> bool:
        build = self.jenkins.build(run.plan.job, number)
        if not build or build.run_id:
            return build is not None and build.run_id == run_id
        # A build without a run's id had no flags, so any such build of ours on this commit is as good.
        return self._asked_by_us(build.origin) and build.branch_revision in (None, run.sha)

    @cached_property
    def listing(self) -> models.Project:
        """The project with its jobs, read once. Raises `JenkinsRejected` if it is not a multibranch one."""
        project = self.jenkins.get(
            f"{job_path(self.path)}/api/json", models.Project, tree=models.PROJECT_TREE
        )
        if not project.is_multibranch:
            raise JenkinsRejected("not-multibranch")
        return project

    def buildable_job(self, run: Run) -> models.Job:
        """Reads the run's job. Raises `BranchJobMissing`, or `JenkinsRejected` if waiting would not help."""
        name = run.plan.job.removeprefix(f"{self.path}/")
        # Once one job has been found missing, the listing answers for all the runs that wait for theirs.
        may_exist = "listing" not in vars(self) or self.listing.job(name) is not None
        path = f"{job_path(run.plan.job)}/api/json"
        job = self.jenkins.find(path, models.Job, tree=models.JOB_TREE) if may_exist else None
        if job and (job.is_folder or not job.multibranch):
            raise JenkinsRejected("not-multibranch")
        if job and job.buildable:
            return job
        # A job that was renamed by a change of strategy stays listed for a while, but cannot be built.
        for other in filter(None, map(self.listing.job, other_names_for(name))):
            if other.buildable:
                raise JenkinsRejected("checkout-strategy", other.name)
        raise BranchJobMissing

    def _fault_of_one_job(self, run: Run, error: ServiceError) -> Fault:
        """Raises if the project fails too. Otherwise the fault must not hold up the other jobs' runs."""
        self.jenkins.job(self.path)
        logger.warning("A branch job failed", extra={"job": run.plan.job, "error": str(error)})
        return fault_of(error)

    def _send_trigger(self, run: Run, job: CheckedJob, parameters: dict[str, str]) -> int:
        accepted = {name: value for name, value in parameters.items() if name in job.accepted_parameters}
        return self.jenkins.trigger(run.plan.job, accepted, job.has_parameters)

    def _unchanged_snapshots(self, runs: list[Run], began: float) -> dict[str, JenkinsSnapshot]:
        """Returns snapshots of the runs whose builds are simply still running, from a single request."""
        builds = [(run, run.build) for run in runs if run.build and _only_awaits_its_result(run)]
        if len(builds) <= _FEW_BUILDS:
            return {}
        snapshots = {}
        for run, build in builds:
            job = self.listing.job(run.plan.job.removeprefix(f"{self.path}/"))
            if job and (listed := job.running_build(build.number, build.started_at)):
                current = build.replace(early_result=listed.result, failed_tests=listed.failed_tests)
                snapshots[run.id] = JenkinsSnapshot(began=began, builds=(current,))
        return snapshots

    def _snapshot(self, run: Run, queue: list[QueueItem], poll: PollContext) -> JenkinsSnapshot:
        # The other runs are read after Jenkins, if at all. A run saves its lease before it sends a trigger,
        # so the table then knows of every run that could have caused what Jenkins showed.
        other_runs = cache(partial(poll.other_runs, run))
        listed = [item for item in queue if same_job(item.job, run.plan.job)]
        is_queued = run.phase == "queued" and any(
            item.id == run.queue_id and ownership(run, self._item_candidate(item), list) for item in listed
        )
        found = [] if is_queued and not run.watch_until else self._read_builds(run)

        items = []
        for item in listed:
            if owned := ownership(run, self._item_candidate(item), other_runs):
                items.append(item.replace(run_id=owned.run_id, shared=owned.shared))
        builds = []
        for build in found:
            if owned := ownership(run, self._build_candidate(build), other_runs):
                observed = self._observe(run, build)
                builds.append(observed.replace(run_id=owned.run_id, shared=owned.shared))

        has_left_queue = run.phase == "queued" and not is_queued
        has_build = any(build.run_id == run.id for build in builds)
        left_item = self.queue_item_of(run) if has_left_queue and not has_build else None
        cancelled = left_item is not None and left_item.cancelled
        return JenkinsSnapshot(poll.queue.began, tuple(items), tuple(builds), cancelled)

    def _read_builds(self, run: Run) -> list[models.Build]:
        """Returns the run's build if that is all that it can have, and otherwise all since its trigger."""
        builds: Iterable[models.Build]
        if run.build and not run.watch_until:
            builds = history.numbered(self.jenkins, run.plan.job, [run.build.number])
        else:
            builds = history.newest_first(self.jenkins, run.plan.job, run.floor)
        try:
            found = list(builds)
        except JenkinsRejected as rejection:
            if rejection.fault.cause != "no-job":
                raise
            found = []  # Jenkins removes the job of a closed pull request, together with its builds.
        if not found and run.phase != "triggering":
            self.jenkins.job(self.path)  # This raises if it is the whole project that cannot be seen.
        return found

    def _observe(self, run: Run, build: models.Build) -> Build:
        """Only Jenkins's own record of the head counts. The Git data may name a merge, or a library."""
        return build.to_observation(self.jenkins.link(run.plan.job, build.number)).replace(
            revisions=(build.branch_revision,) if build.branch_revision else (),
            merge_target=build.merge_target,
            lacks_parameters=any(name not in build.parameter_names for name in run.required_parameters),
        )

    def _item_candidate(self, item: QueueItem) -> Candidate:
        return self._candidate(item.id, item.run_id, item.origin)

    def _build_candidate(self, build: models.Build) -> Candidate:
        candidate = self._candidate(build.queue_id, build.run_id, build.origin)
        return candidate.replace(
            number=build.number, started_at=build.timestamp / 1000, revision=build.branch_revision
        )

    def _candidate(self, queue_id: int | None, run_id: str | None, origin: Origin) -> Candidate:
        other_users = [user for user in origin.users if not self.jenkins.is_own_user_among([user])]
        return Candidate(
            queue_id=queue_id,
            # A build that Jenkins starts by itself has the parameter's default, which is usually empty.
            run_id=run_id or None,
            asked_by_us=self._asked_by_us(origin),
            asked_by_others=bool(other_users) or origin.has_other_causes,
            repeats_a_build=origin.repeats_a_build,
        )

    def _asked_by_us(self, origin: Origin) -> bool:
        return bool(origin.users) and self.jenkins.is_own_user_among(origin.users)


def _only_awaits_its_result(run: Run) -> bool:
    """Returns whether the run's build is known to be of its commit, and nothing is to be stopped."""
    if run.phase != "building" or run.cancel or run.watch_until:
        return False
    return run.build is not None and run.sha in run.build.revisions
