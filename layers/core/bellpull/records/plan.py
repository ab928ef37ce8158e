"""The settings that a run keeps from the moment at which it is accepted."""

from typing import Self

from pydantic import ConfigDict

from bellpull.config import Pipeline
from bellpull.config.templates import DEFAULT_PARAMETERS
from bellpull.value import Value


class Plan(Value):
    """A pipeline's settings, with job names and the context filled in. `Pipeline` describes each of them.

    Unlike the configuration, a plan is never judged again. It opens whatever rules a later release has,
    and it keeps any key that this release does not know.
    """

    model_config = ConfigDict(extra="allow", from_attributes=True)

    job: str
    server: str = ""
    context: str = "ci/jenkins"
    parameters: dict[str, str] = DEFAULT_PARAMETERS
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
    infrastructure_retries: int = 0
    wait_hours: float = 24
    timeout_hours: float = 48

    @classmethod
    def of(cls, pipeline: Pipeline) -> Self:
        """Leaves out the globs, which can be long and have done their work by now."""
        return cls.model_validate(pipeline.model_dump(exclude={"branches", "paths"}))
