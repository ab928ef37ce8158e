"""Reads a finished build and its children. What cannot be read, or not in time, is noted and left out."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar
from urllib.parse import quote

from bellpull.deadline import Deadline
from bellpull.http import ServiceError
from bellpull.jenkins import models
from bellpull.jenkins.api import Jenkins, job_path
from bellpull.jenkins.children import builds_since, descendants
from bellpull.jenkins.junit import Tests, read_tests
from bellpull.jenkins.stages import Stages
from bellpull.records.observations import Build, Stage
from bellpull.records.report import Gap
from bellpull.records.run import Run
from bellpull.telemetry import logger

#: A read is begun only while this much time is left.
SECONDS_TO_READ = 40

T = TypeVar("T")


@dataclass
class Part:
    """The run's own build, or one of its children."""

    job: str
    number: int
    url: str
    #: None while it runs.
    result: str | None
    children: list["Part"] = field(default_factory=list)
    stages: list[Stage] = field(default_factory=list)
    tests: Tests = field(default_factory=Tests)


class BuildReader:
    def __init__(self, jenkins: Jenkins, run: Run, build: Build, deadline: Deadline) -> None:
        self._jenkins = jenkins
        self._run = run
        self._build = build
        self._deadline = deadline
        self.gaps: set[Gap] = set()

    def parts(self, asked: frozenset[str] | None) -> list[Part]:
        """With their stages; and unless `asked` is None, their tests, noting which of those names passed."""
        own = Part(self._run.plan.job, self._build.number, self._build.url, self._build.result)
        if self.has_lost(own.number, self._run.id):
            self.gaps.add("stages")
            return [own]
        parts = [own, *(self._attempt("children", partial(self._descendants, own)) or [])]
        for part in parts:
            self._read_stages(part)
        for part in parts if asked is not None else ():
            part.tests = self._tests(part.job, part.number, asked or frozenset(), "tests")
        return parts

    def has_lost(self, number: int, run_id: str) -> bool:
        """Whether the build was deleted, or a recreated job has given its number to another."""
        found = self._attempt_twice(partial(self._jenkins.has_build_of, run_id, self._run.plan.job, number))
        return found is False  # None means that Jenkins did not say.

    def log(self, part: Part, stage: Stage) -> str | None:
        return self._attempt("logs", lambda: Stages(self._jenkins, part.job, part.number).log(stage))

    def console(self, part: Part) -> str | None:
        return self._attempt("logs", Stages(self._jenkins, part.job, part.number).console_tail)

    def rerun_report(self, part: Part) -> str:
        """Its address, or else the build's."""
        path, tree = f"{job_path(part.job)}/{part.number}/api/json", "artifacts[relativePath]"
        found = self._attempt(None, lambda: self._jenkins.get(path, models.Artifacts, tree=tree))
        paths = (one.relative_path for one in (found.artifacts if found else ()))
        report = next((path for path in paths if path.endswith(self._run.plan.rerun_artifact)), None)
        return f"{part.url}artifact/{quote(report)}" if report else part.url

    def link(self, number: int) -> str:
        return self._jenkins.link(self._run.plan.job, number)

    def passed_in(self, number: int, names: frozenset[str]) -> set[str]:
        return self._tests(self._run.plan.job, number, names, None).passed

    def failing_on_base(self) -> dict[str, str]:
        """`test:NAME` and `stage:NAME` in the base branch's newest finished build, with its address."""
        job = self._run.plan.base_job
        build = self._attempt(None, lambda: self._jenkins.build(job, "lastCompletedBuild")) if job else None
        if not job or not build or build.result == "SUCCESS":
            return {}
        stages = self._attempt(None, Stages(self._jenkins, job, build.number).read) or []
        names = [f"stage:{stage.name}" for stage in stages if stage.state == "failed"]
        names += [f"test:{test.name}" for test in self._tests(job, build.number, frozenset(), None).failures]
        return dict.fromkeys(names, self._jenkins.link(job, build.number))

    def _read_stages(self, part: Part) -> None:
        part.stages = self._attempt_twice(Stages(self._jenkins, part.job, part.number).read) or []
        if not part.result:
            part.stages = [Stage(stage.id, stage.name, "running") for stage in part.stages]

    def _tests(self, job: str, number: int, asked: frozenset[str], gap: Gap | None) -> Tests:
        tests = self._attempt(gap, lambda: read_tests(self._jenkins, job, number, asked)) or Tests()
        if gap and tests.cut:
            self.gaps.add("tests-cut")
        return tests

    def _descendants(self, own: Part) -> list[Part]:
        parts = {(own.job, own.number): own}
        for child in descendants((own.job, own.number), self._candidates()):
            part = Part(child.job, child.number, self._jenkins.link(child.job, child.number), child.result)
            parts[child.parent].children.append(part)
            parts[child.job, child.number] = part
        return list(parts.values())[1:]

    def _candidates(self) -> Iterator[tuple[str, models.Build]]:
        for job in self._run.plan.child_jobs:
            for build in builds_since(self._jenkins, job, self._build.started_at):
                if not self._deadline.leaves(SECONDS_TO_READ):
                    raise ServiceError("Out of time")
                yield job, build

    def _attempt_twice(self, read: Callable[[], T]) -> T | None:
        """Without the stages, hours of passed ones must be run again, so they are worth a second try."""
        found = self._attempt(None, read)
        return self._attempt("stages", read) if found is None else found

    def _attempt(self, gap: Gap | None, read: Callable[[], T]) -> T | None:
        try:
            if self._deadline.leaves(SECONDS_TO_READ):
                return read()
        except ServiceError as error:
            logger.warning("A build's details could not be read", extra={"error": str(error)})
        self.gaps.update([gap] if gap else [])
        return None
