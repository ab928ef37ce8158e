"""A pipeline's templates, filled in for the base branches that can be known in advance."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from bellpull.config import Pipeline, globs
from bellpull.config.jobs import split_server
from bellpull.config.templates import fill, name_variables, variables_in

Role = Literal["job", "child job", "base job"]


@dataclass(frozen=True)
class Plan:
    """One of a repository's pipelines, as it would run for one base branch."""

    repo: str
    name: str
    pipeline: Pipeline
    #: None if no base branch is known.
    base: str | None

    @property
    def servers(self) -> list[str]:
        """The names of the pipeline's own server, and of those that have its children."""
        return list(dict.fromkeys(server for server, _, _ in self._jobs()))

    def jobs_on(self, server: str) -> list[tuple[Role, str]]:
        """Returns the role and the template of each job that the pipeline names on this server."""
        return [(role, template) for name, role, template in self._jobs() if name == server]

    def _jobs(self) -> Iterator[tuple[str, Role, str]]:
        pipeline = self.pipeline
        yield pipeline.server, "job", pipeline.job
        for entry in pipeline.child_jobs:
            server, template = split_server(entry, pipeline.server)
            yield server, "child job", template
        if pipeline.base_job:
            yield pipeline.server, "base job", pipeline.base_job

    def filled(self, template: str) -> str | None:
        """Returns the template filled in, or None if it needs a value that only a real run has."""
        values = name_variables(self.repo, self.base or "", self.name)
        known = set(values)
        if not self.base:
            known -= {"base", "base_slug"}
        return fill(template, values) if known >= set(variables_in(template)) else None


def plans(repo: str, name: str, pipeline: Pipeline, default_branch: str | None) -> list[Plan]:
    """Returns a plan for the default branch, and one for each branch that `branches` names outright.

    If the pipeline applies to none of these, there is one plan with no base branch.
    """
    candidates = dict.fromkeys([default_branch, *filter(globs.is_plain_name, pipeline.branches)])
    bases = [base for base in candidates if base and pipeline.is_for_base(base)]
    if not bases:
        return [Plan(repo, name, pipeline, None)]
    return [Plan(repo, name, pipeline, base) for base in bases]
