"""Who or what asked for a build."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from bellpull_cli.standins.jenkins.tree import Bean, record

if TYPE_CHECKING:
    from bellpull_cli.standins.jenkins.builds import Build

CauseKind = Literal["user", "remote", "indexing", "event", "upstream", "replay", "rebuild", "resume"]

_CLASSES: dict[CauseKind, str] = {
    "user": "hudson.model.Cause$UserIdCause",
    "remote": "hudson.model.Cause$RemoteCause",
    "indexing": "jenkins.branch.BranchIndexingCause",
    "event": "jenkins.branch.BranchEventCause",
    "upstream": "hudson.model.Cause$UpstreamCause",
    "replay": "org.jenkinsci.plugins.workflow.cps.replay.ReplayCause",
    "rebuild": "com.sonyericsson.rebuild.RebuildCause",
    "resume": "com.tikal.jenkins.plugins.multijob.ResumeCause",
}
_BUILD_STEP_CAUSE = "org.jenkinsci.plugins.workflow.support.steps.build.BuildUpstreamCause"


@dataclass(frozen=True, slots=True)
class Cause:
    """One entry of `Build.causes` or `QueueItem.causes`. Requests that merge each leave their own.

    The bot asked for a build if `Cause("user", jenkins.user) in build.causes`. A multibranch project asks
    with `Cause("indexing")` in a scan, and with `Cause("event")` on a webhook.
    """

    kind: CauseKind
    #: This names the user, or the host of a `remote` cause.
    by: str | None = None
    #: This is the parent of an `upstream` cause, or the build that is replayed, rebuilt or resumed.
    build: Build | None = None

    @property
    def description(self) -> str:
        project, number = (self.build.job.full_name, self.build.number) if self.build else ("", 0)
        path = self.build.job.path if self.build else ""
        return {
            "user": f"Started by user {self.by}",
            "remote": f"Started by remote host {self.by}",
            "indexing": "Branch indexing",
            "event": "Branch event",
            "upstream": f'Started by upstream project "{project}" build number {number:,}',
            "replay": f"Replayed #{number}",
            "rebuild": f"Rebuilds build #{number}",
            "resume": f'Resume build <a href="#{path}">#{number}</a>',
        }[self.kind]


def cause_bean(cause: Cause) -> Bean:
    java_class = _CLASSES[cause.kind]
    fields: dict[str, object] = {"shortDescription": cause.description}
    if cause.kind == "user":
        fields |= {"userId": cause.by, "userName": cause.by}
    if cause.kind == "remote":
        fields |= {"addr": cause.by, "note": None}
    if cause.build and cause.kind != "replay":
        job = cause.build.job
        fields |= {"upstreamBuild": cause.build.number, "upstreamProject": job.full_name}
        fields |= {"upstreamUrl": job.path}
        if cause.kind == "upstream" and job.kind == "pipeline":
            java_class = _BUILD_STEP_CAUSE
    return record(java_class, **fields)
