"""Reads the Git plugin's record of one build's checkouts.

`lastBuiltRevision` is what the workspace held, which is the merge if the job merged. The commit that was
chosen before the merge is `marked`, in `buildsByBranchName`. That map is copied from build to build and can
hold thousands of entries, so it is never part of a page of builds.
"""

from pydantic import Field

from bellpull.jenkins.api import Jenkins, job_path
from bellpull.jenkins.models import JenkinsModel
from bellpull.rules.checkouts import Checkout

_TREE = (
    "actions[remoteUrls,lastBuiltRevision[SHA1,branch[name]],"
    "buildsByBranchName[buildNumber,marked[SHA1],revision[SHA1]]]"
)


class _Branch(JenkinsModel):
    name: str | None = None


class _Revision(JenkinsModel):
    sha: str | None = Field(None, alias="SHA1")
    branch: tuple[_Branch, ...] = ()


class _Entry(JenkinsModel):
    build_number: int | None = None
    marked: _Revision | None = None
    revision: _Revision | None = None

    def describes(self, number: int, built: str) -> bool:
        """Most entries are those of earlier builds, and a job's numbers can be set back and used again."""
        return self.build_number == number and self.revision is not None and self.revision.sha == built


class _GitData(JenkinsModel):
    remote_urls: tuple[str | None, ...] | None = None
    last_built_revision: _Revision | None = None
    builds_by_branch_name: dict[str, _Entry] | None = None

    def to_checkout(self, number: int) -> Checkout | None:
        """Returns None for an action that is not the record of a checkout."""
        built = self.last_built_revision
        if not built or not built.sha:
            return None
        entries = self.builds_by_branch_name or {}
        own = {ref: entry for ref, entry in entries.items() if entry.describes(number, built.sha)}
        marked = (entry.marked.sha for entry in own.values() if entry.marked and entry.marked.sha)
        return Checkout(
            remote_urls=tuple(filter(None, self.remote_urls or ())),
            commit=next(marked, built.sha),
            refs=tuple(dict.fromkeys([*own, *(branch.name for branch in built.branch if branch.name)])),
        )


class _Build(JenkinsModel):
    actions: tuple[_GitData | None, ...]


def read_checkouts(jenkins: Jenkins, job: str, number: int) -> list[Checkout]:
    build = jenkins.get(f"{job_path(job)}/{number}/api/json", _Build, tree=_TREE)
    return list(filter(None, (action.to_checkout(number) for action in build.actions if action)))
