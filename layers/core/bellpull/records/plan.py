"""The settings that a run keeps from the moment at which it is accepted."""

from typing import Self

from pydantic import ConfigDict

from bellpull.config import Pipeline
from bellpull.config.limits import NOT_IN_A_PLAN
from bellpull.config.templates import DEFAULT_PARAMETERS
from bellpull.value import Value


class Plan(Value):
    """A pipeline's settings, with its job names and status context filled in. `Pipeline` describes each one.

    Unlike the configuration, a plan is never validated against a release's rules, and it keeps any key that
    this release does not know. So neither an upgrade nor a rollback can make a stored run unreadable.
    """

    model_config = ConfigDict(extra="allow", from_attributes=True)

    job: str
    server: str = ""
    context: str = "ci/jenkins"
    parameters: dict[str, str] = DEFAULT_PARAMETERS
    when: str = "auto"
    branches: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    required: bool = True
    unstable_passes: bool = False
    verify_commit: bool = False
    child_jobs: tuple[str, ...] = ()
    base_job: str | None = None
    reusable_stages: str = ".*"
    rerun_stage: str = "Rerun Report"
    rerun_artifact: str = "rerun_report.html"
    max_concurrent: int | None = None
    pool: str | None = None
    infrastructure_retries: int = 0
    flaky_retries: int = 0
    stage_poll_seconds: float | None = None
    wait_hours: float = 24
    timeout_hours: float = 48
    #: The multibranch project, if there is one. `job` is then its job for the pull request or branch.
    project: str | None = None
    #: The job's page. A compact status links to it until there is a build, and is not rewritten for one.
    job_url: str | None = None

    @property
    def is_capped(self) -> bool:
        """Whether a run needs a slot, of its pipeline or of its pool."""
        return bool(self.max_concurrent or self.pool)

    @classmethod
    def of(cls, pipeline: Pipeline) -> Self:
        return cls.model_validate(pipeline.model_dump(exclude=NOT_IN_A_PLAN))

    def for_branch_job(self, name: str) -> Self:
        """Returns a multibranch project's plan for one of its jobs, whose commit must always be verified."""
        return self.replace(project=self.job, job=f"{self.job}/{name}", verify_commit=True)
