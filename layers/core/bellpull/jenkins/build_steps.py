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
_LINK_IN_HTML = re.compile(r"""(?:Scheduling project|Starting building): <a [^<>]*?href=['"]([^'"]+)""")
_NAME_IN_TEXT = re.compile(
    r"(?:Scheduling project|Starting building): (.{1,500}?)(?: #([0-9]{1,9}))?\r?$", re.M
)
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
    def has_failed(self) -> bool:
        return (self.state or self.status or "").lower() in ("failure", "failed", "unstable", "aborted")

    @property
    def detached_at(self) -> float | None:
        return self.start_time_millis / 1000 if self.name.startswith("Scheduling ") else None


class _StepList(JenkinsModel):
    steps: tuple[Step, ...] = ()


class _FlatStage(JenkinsModel):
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
        steps = [*answer.data.steps, *(step for stage in answer.stages for step in stage.stage_flow_nodes)]
        return [step for step in steps if step.may_start_a_build]

    def link_of(self, step: Step) -> Link | None:
        """Returns the step's child, or just its job if no build is named. Any other step has neither."""
        link = link_to(step.build_step.classic_url) if step.build_step else self._link_in_log(step)
        if not link:
            return None
        return replace(link, stage_id=step.stage_id, detached_at=step.detached_at, has_failed=step.has_failed)

    def _link_in_log(self, step: Step) -> Link | None:
        """The log names the job first, and then the build. Only its HTML form is free of display names."""
        log = self._jenkins.find(f"{self._build_path}/execution/node/{step.id}/wfapi/log", _StepLog)
        if log:
            addresses = _LINK_IN_HTML.findall(log.text or "")
            return link_to(html.unescape(addresses[-1])) if addresses else None
        if not self._graph_path:
            return None
        with self._jenkins.open("GET", f"{self._graph_path}/log", params={"nodeId": step.id}) as response:
            names = _NAME_IN_TEXT.findall(_beginning(response))
        return link_to_job(names[-1][0].split(" » "), names[-1][1]) if names else None


def _beginning(response: Response) -> str:
    text = b""
    for chunk in response.chunks(MAX_RESPONSE_BYTES):
        text += chunk
        if len(text) >= _MAX_LOG_BYTES:
            break
    return text[:_MAX_LOG_BYTES].decode(errors="replace")
