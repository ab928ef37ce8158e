"""The settings of one pipeline, with their defaults. Each `description` is the entry in the manual."""

from collections.abc import Iterable
from typing import Any, Literal

from pydantic import Field, model_validator

from bellpull.commands.flags import Flag
from bellpull.config import globs
from bellpull.config.field_types import JobPath, Pattern, StatusContext
from bellpull.config.templates import DEFAULT_PARAMETERS, variables_in, variables_used_by
from bellpull.value import Setting


class Pipeline(Setting):
    """One Jenkins job that tests a repository, and the commit status that reports it."""

    job: JobPath = Field(
        description=(
            "This is the Jenkins job to run, given as its path or its URL. It may hold template variables."
        )
    )
    kind: Literal["parameterized", "multibranch"] = Field(
        default="parameterized",
        description=(
            "A `parameterized` job is told the commit in a parameter. For a `multibranch` one, `job` names"
            " the project. See [the kinds of job](jenkins.md#kinds-of-job)."
        ),
    )
    checkout_strategy: Literal["head", "merge"] | None = Field(
        default=None,
        description=(
            "If a multibranch project builds each pull request in both ways, this picks the job `PR-N-head`"
            " or the job `PR-N-merge`."
        ),
    )
    untrusted_forks: bool = Field(
        default=False,
        description=(
            "If true, a multibranch pipeline also runs for forks whose owner or author may not start a run."
            " Read [the risk](security.md#multibranch-jobs-and-forks) first."
        ),
    )
    server: str = Field(
        default="",
        description=(
            "This names the server under `[jenkins]` that has the job. It is needed only if there are"
            " several servers."
        ),
    )
    context: StatusContext = Field(
        default="ci/jenkins",
        description=(
            "This is the name of the commit status that branch protection should require. It may hold"
            " template variables. For a named pipeline, the default is `ci/jenkins/NAME`."
        ),
    )
    parameters: dict[str, str] = Field(
        default=DEFAULT_PARAMETERS,
        description=(
            "This table maps the job's parameter names to templates of their values. It replaces the"
            " default `BOT_*` parameters, except for `BOT_RUN_ID`."
        ),
    )
    when: Literal["auto", "asked", "named"] = Field(
        default="auto",
        description=(
            "This says [what starts the pipeline](workflow.md#which-pipelines-run): `auto` for any run,"
            " `asked` for any run that is not automatic, and `named` for only a command that names it."
        ),
    )
    labels: tuple[str, ...] = Field(
        default=(),
        description="If this is set, the pipeline runs only for a pull request with one of these labels.",
    )
    branches: tuple[str, ...] = Field(
        default=(),
        description=(
            "If this is set, the pipeline applies only when the base branch matches one of these globs."
        ),
    )
    paths: tuple[str, ...] = Field(
        default=(),
        description=(
            "These globs match the files that the pipeline tests. A glob that starts with `!` excludes files."
        ),
    )
    required: bool = Field(
        default=True,
        description=(
            "If true, the pipeline runs in the merge queue, and its status passes without a build when a"
            " pull request touches none of its `paths`. The default is false for a named pipeline that has"
            ' `labels` or `when = "named"`.'
        ),
    )
    unstable_passes: bool = Field(
        default=False, description="If true, a build whose result is `UNSTABLE` counts as a pass."
    )
    verify_commit: bool = Field(
        default=False,
        description=(
            "If true, a build counts only if its Git data in Jenkins names the commit that it was asked to"
            " test, or [a merge of it](jenkins.md#verifying-the-commit). A multibranch build is always"
            " checked."
        ),
    )
    child_jobs: tuple[str, ...] = Field(
        default=(),
        description=(
            "These are jobs that the pipeline's job starts, where Jenkins does not [tell](child-builds.md)."
            " Their stages and tests count as the pipeline's own. A name may hold `*`, `?` and template"
            " variables. For a job on another server, write `server:path` or its URL."
        ),
    )
    base_job: str | None = Field(
        default=None,
        description=(
            "This is a job that tests the base branch. A pull request's failures are compared with that"
            " job's. The name may hold template variables."
        ),
    )
    reusable_stages: Pattern = Field(
        default=".*",
        description=(
            "A stage is reused only if its whole name matches this regular expression. If you set it, each"
            " name that it matches must be a single stage."
        ),
    )
    rerun_stage: str = Field(
        default="Rerun Report",
        description="This names the stage that becomes unstable when the job has retried tests.",
    )
    rerun_artifact: str = Field(
        default="rerun_report.html",
        description="This names the build artifact that reports the retried tests.",
    )
    max_concurrent: int | None = Field(
        default=None,
        ge=1,
        description="If this is set, at most this many of the pipeline's builds run at one time.",
    )
    pool: str | None = Field(
        default=None,
        description="The pipeline's builds count toward the cap of this [pool](workflow.md#pools).",
    )
    infrastructure_retries: int = Field(
        default=0,
        ge=0,
        le=5,
        description="Bellpull retries a run up to this many times when its failure matches `infrastructure`.",
    )
    flaky_retries: int = Field(
        default=0,
        ge=0,
        le=5,
        description=(
            "Bellpull [retries](workflow.md#automatic-retries) a run up to this many times when each of its"
            " failures is a known flake or matches `infrastructure`."
        ),
    )
    stage_poll_seconds: float | None = Field(
        default=None,
        ge=60,
        description=(
            "If this is set, the stages and children of a running build are read this often, so that a failed"
            " one is [noticed early](early-notices.md#how-a-failure-is-found). That is costly for Jenkins."
        ),
    )
    wait_hours: float = Field(
        default=24, gt=0, description="A run may wait this long for its build to start."
    )
    timeout_hours: float = Field(default=48, gt=0, description="A build may run for this long.")

    @model_validator(mode="before")
    @classmethod
    def _optional_unless_it_always_runs(cls, table: Any) -> Any:
        """Branch protection would wait for ever for a status that most pull requests never get."""
        if isinstance(table, dict) and (table.get("when") == "named" or table.get("labels")):
            return {"required": False} | table
        return table

    def is_for_base(self, branch: str) -> bool:
        return not self.branches or globs.matches(branch, self.branches)

    def is_for_labels(self, labels: Iterable[str]) -> bool:
        """Returns whether a pull request with these labels may run the pipeline."""
        return not self.labels or not set(map(str.lower, self.labels)).isdisjoint(map(str.lower, labels))

    @property
    def is_multibranch(self) -> bool:
        return self.kind == "multibranch"

    @property
    def variables(self) -> set[str]:
        """Returns the template variables that the pipeline's parameters use."""
        return variables_used_by(self.parameters)

    def carries(self, flag: Flag) -> bool:
        """Returns whether the flag has its effect on this pipeline.

        Bellpull acts on a few flags itself. Any other has an effect only if a parameter takes it to Jenkins.
        """
        return _is_handled_by_bellpull(flag) or bool(self.parameters_carrying(flag))

    def parameters_carrying(self, flag: Flag) -> list[str]:
        """Returns the names of the parameters that take the flag to Jenkins, if it has to get there."""
        if _is_handled_by_bellpull(flag):
            return []
        carriers = {"options", "command", f"flag.{flag.key}"}
        return [
            name
            for name, template in self.parameters.items()
            if carriers.intersection(variables_in(template))
        ]


def _is_handled_by_bellpull(flag: Flag) -> bool:
    return flag.priority or flag.name in ("commit", "disable-reuse-test")
