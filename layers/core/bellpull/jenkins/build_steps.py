"""Finds what a Pipeline's `build` steps have started.

A recent Graph View links each such step to its child. Otherwise only the step's log names the child.
"""

import html
import re
from dataclasses import replace

from bellpull.http import MAX_RESPONSE_BYTES, Response
from bellpull.jenkins.api import Jenkins, job_path
from bellpull.jenkins.links import Link, link_to, link_to_job
from bellpull.jenkins.models import JenkinsModel
from bellpull.jenkins.stages import STEP_PATHS

#: The names that the step goes by. It is "Scheduling" if it does not wait for the build.
_STEP_NAME = re.compile("Building |Scheduling |Build a job$|Wait for build to complete$")
#: The steps that only publish or fetch what other steps have made.
_PASSIVE_STEP = re.compile(
    "Archive JUnit|Publish xUnit|Archive the artifacts|Restore files previously stashed|Print Message"
    "|Copy artifacts from|Set stage result to unstable|Error signal"
)
_LINK_IN_HTML = re.compile(r"""(?:Scheduling project|Starting building): <a [^<>]*?href=['"]([^'"]+)""")
_NAME_IN_TEXT = re.compile(
    r"(?:Scheduling project|Starting building): (.{1,500}?)(?: #([0-9]{1,9}))?\r?$", re.M
)
_COMPLETION = re.compile(r"^Build .{1,2000} completed: ([A-Z_]+)\r?$", re.M)
#: Stage View lists no more of a stage's steps than this, and does not say that it left any out.
_MAX_FLAT_STEPS = 100
#: A `build` step prints a few lines, so a longer log is another step's.
_MAX_LOG_BYTES = 10_000


class _Child(JenkinsModel):
    classic_url: str = ""


class Step(JenkinsModel):
    """A step, in either plugin's list."""

    id: str
    name: str = ""
    title: str | None = None
    start_time_millis: float = 0
    #: Only Stage View has this field, and only Graph View has those after it.
    status: str | None = None
    state: str | None = None
    stage_id: str | None = None
    build_step: _Child | None = None

    @property
    def may_start_a_build(self) -> bool:
        return bool(self.build_step) or any(_STEP_NAME.match(name or "") for name in (self.name, self.title))

    @property
    def is_passive(self) -> bool:
        return any(_PASSIVE_STEP.match(name or "") for name in (self.name, self.title))

    @property
    def has_failed(self) -> bool:
        return (self.state or self.status or "").lower() in ("failure", "failed", "unstable", "aborted")

    @property
    def has_failed_by_itself(self) -> bool:
        """An `error` step does no work. It is how a script passes on the result of a child."""
        return (
            self.has_failed and not self.may_start_a_build and "Error signal" not in (self.name, self.title)
        )

    @property
    def detached_at(self) -> float | None:
        return self.start_time_millis / 1000 if self.name.startswith("Scheduling ") else None


class _StepList(JenkinsModel):
    steps: tuple[Step, ...] = ()


class _FlatStage(JenkinsModel):
    id: str = ""
    stage_flow_nodes: tuple[Step, ...] = ()


class _AllSteps(JenkinsModel):
    """Graph View answers with `data`, and Stage View with `stages`."""

    data: _StepList = _StepList()
    stages: tuple[_FlatStage, ...] = ()


class _StepLog(JenkinsModel):
    text: str | None = None


class BuildSteps:
    """Reads the `build` steps of one Pipeline build."""

    def __init__(self, jenkins: Jenkins, job: str, number: int) -> None:
        self._jenkins = jenkins
        self._build_path = f"{job_path(job)}/{number}"
        #: Where Graph View has answered, if it has.
        self._graph_path: str | None = None
        #: By a step's id, the id of its stage, unless other work in that stage failed.
        self._waiting_stages: dict[str, str | None] = {}
        #: After a read, whether Stage View may have left out some of a stage's steps.
        self.is_cut = False
        #: After a read, the ids of the stages that ran no program.
        self.idle_stage_ids: frozenset[str] = frozenset()

    def read(self) -> list[Step]:
        """Returns the steps that may have started a build, or none if the server has neither plugin."""
        pages = [*(f"{path}/allSteps" for path in STEP_PATHS), "wfapi/describe"]
        shapes = {f"{self._build_path}/{page}": _AllSteps for page in pages}
        found = self._jenkins.find_first(shapes, fullStages="true")
        if not found:
            return []
        path, answer = found
        if path.endswith("/allSteps"):
            self._graph_path = path.removesuffix("/allSteps")
        return self._build_steps_in(answer)

    def read_stage_view(self) -> list[Step]:
        """Works like `read`, for when Graph View fails. It raises `ServiceError` without Stage View."""
        answer = self._jenkins.get(f"{self._build_path}/wfapi/describe", _AllSteps, fullStages="true")
        return self._build_steps_in(answer)

    def _build_steps_in(self, answer: _AllSteps) -> list[Step]:
        self.is_cut = any(len(stage.stage_flow_nodes) >= _MAX_FLAT_STEPS for stage in answer.stages)
        steps = [(step.stage_id, step) for step in answer.data.steps]
        steps += [(stage.id, step) for stage in answer.stages for step in stage.stage_flow_nodes]
        listed = {stage.id for stage in answer.stages} | {stage_id for stage_id, _ in steps if stage_id}
        self.idle_stage_ids = frozenset(
            listed - {stage_id for stage_id, step in steps if not step.is_passive}
        )
        failed_stages = {stage_id for stage_id, step in steps if step.has_failed_by_itself}
        self._waiting_stages = {
            step.id: stage_id for stage_id, step in steps if stage_id not in failed_stages
        }
        return [step for _, step in steps if step.may_start_a_build]

    def link_of(self, step: Step) -> Link | None:
        """Returns the step's child, or just its job if no build is named. Any other step has neither."""
        link = link_to(step.build_step.classic_url) if step.build_step else self._link_in_log(step)
        if not link:
            return None
        return replace(
            link,
            stage_id=step.stage_id,
            detached_at=step.detached_at,
            has_failed=step.has_failed,
            waiting_stage_id=self._waiting_stages.get(step.id) if step.detached_at is None else None,
        )

    def _link_in_log(self, step: Step) -> Link | None:
        """The log names the job first, and then the build. Only its HTML form is free of display names."""
        if log := self._jenkins.find(f"{self._build_path}/execution/node/{step.id}/wfapi/log", _StepLog):
            text = log.text or ""
            link = _link_in_html(text)
        elif self._graph_path:
            with self._jenkins.open("GET", f"{self._graph_path}/log", params={"nodeId": step.id}) as response:
                text = _beginning(response)
            link = _link_in_text(text)
        else:
            return None
        completion = _COMPLETION.search(text)
        return replace(link, result=completion[1]) if link and completion else link


def _link_in_html(log: str) -> Link | None:
    addresses = _LINK_IN_HTML.findall(log)
    return link_to(html.unescape(addresses[-1])) if addresses else None


def _link_in_text(log: str) -> Link | None:
    names = _NAME_IN_TEXT.findall(log)
    if not names:
        return None
    name, number = names[-1]
    link = link_to_job(name.split(" » "), number) or Link("", int(number) if number else None)
    return replace(link, may_be_a_display_name=True)


def _beginning(response: Response) -> str:
    text = b""
    for chunk in response.chunks(MAX_RESPONSE_BYTES):
        text += chunk
        if len(text) >= _MAX_LOG_BYTES:
            break
    return text[:_MAX_LOG_BYTES].decode(errors="replace")
