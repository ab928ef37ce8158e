"""Why a run has no result, and what to do about it."""

from typing import NamedTuple

from bellpull.records.observations import Fault, FaultCause
from bellpull.records.run import Run
from bellpull.replies.markup import code


class _Wording(NamedTuple):
    #: A few words, for a status description.
    brief: str
    #: Whole sentences, for a comment. `{job}`, `{server}`, `{detail}` and `{limit}` are filled in.
    explanation: str


_WORDINGS: dict[FaultCause, _Wording] = {
    "unreachable": _Wording(
        "Jenkins did not answer", "Jenkins did not answer. Check its address and the network."
    ),
    "credentials": _Wording(
        "Jenkins refused the bot's credentials",
        "Jenkins refused Bellpull's credentials (401). An operator must store a valid user and API token"
        " for the server {server}.",
    ),
    "permission": _Wording(
        "the bot lacks a Jenkins permission",
        "Bellpull's Jenkins user lacks a permission on {job} (403). Grant it Read, Build and Cancel.",
    ),
    "no-cancel": _Wording(
        "the bot may not stop builds",
        "Bellpull's Jenkins user may not stop builds of {job}, so this one may still be running."
        " Grant it the Cancel permission.",
    ),
    "no-server": _Wording(
        "its Jenkins server is not configured",
        "The server {server} is gone from Bellpull's configuration, so a build of {job} may still be running"
        " there. Stop it in Jenkins, or have the server put back under that name.",
    ),
    "redirected": _Wording(
        "Jenkins redirected the bot",
        "Jenkins answered with a redirect. Check the `url` of the server {server}, and that API tokens get"
        " past any login page.",
    ),
    "no-job": _Wording(
        "the Jenkins job was not found",
        "The job {job} was not found (404): it does not exist, or Bellpull's user may not read it."
        " Correct `job` in the configuration, or grant Read.",
    ),
    "disabled": _Wording("the Jenkins job is disabled", "The job {job} is disabled. Enable it in Jenkins."),
    "multibranch": _Wording(
        "the Jenkins job is multibranch",
        "{job} is a multibranch job, which picks its own commit. In Bellpull's configuration, set"
        ' `kind = "multibranch"`, and let `job` name the project.',
    ),
    "not-multibranch": _Wording(
        "the Jenkins job is not multibranch",
        'The configuration says `kind = "multibranch"`, but {job} is not a job of a multibranch project. Let'
        " `job` name the project itself, or remove `kind`.",
    ),
    "no-branch-job": _Wording(
        "Jenkins has no job for this pull request",
        "Jenkins has no job {job} that can be built, even after a scan was asked for. Check that the project"
        " is enabled, and that it discovers this kind of pull request or branch. Its scan log says why not.",
    ),
    "checkout-strategy": _Wording(
        "the Jenkins job has another name",
        "Jenkins has no job {job}, but it has {detail}. Set `checkout_strategy` to `head` or `merge` if the"
        " project's jobs have that in their names, and otherwise remove it.",
    ),
    "branch-parameters": _Wording(
        "the Jenkins job lacks parameters",
        "The job {job} does not declare the parameters {detail}, so Jenkins would drop this run's flags or"
        " settings. A multibranch job gets its parameters from the Jenkinsfile, during its first build.",
    ),
    "dropped-parameters": _Wording(
        "Jenkins dropped the run's parameters",
        "The job {job} lost its parameters just as it was triggered, so the build lacked this run's flags or"
        " settings and does not count. Check that the Jenkinsfile declares them.",
    ),
    "other-head": _Wording(
        "Jenkins built another commit",
        "Jenkins's record of the build does not name this commit (it names {detail}), so the build does not"
        " count. A multibranch job builds whatever the head is as the build starts.",
    ),
    "other-base": _Wording(
        "Jenkins merged another base",
        "Jenkins merged this commit with {detail}, which is not on the pull request's base branch, so the"
        " build does not count. If the base was changed, have Jenkins scan the project.",
    ),
    "shared": _Wording(
        "the build is shared",
        "The build of {job} is left running, because Jenkins itself or someone else asked for it too.",
    ),
    "parameters": _Wording(
        "the Jenkins job lacks parameters",
        "The job {job} does not declare the parameters {detail}, and Jenkins would drop them silently."
        " Declare them. A Jenkinsfile's `parameters` apply only once the job has run.",
    ),
    "choice": _Wording(
        "the Jenkins job refuses a value",
        "The job {job} has no such choice as {detail}. Add it to the parameter, or make that a string.",
    ),
    "vetoed": _Wording(
        "Jenkins refused to queue it", "Jenkins refused to queue {job}. Look for a plugin that vetoes builds."
    ),
    "not-started": _Wording(
        "Jenkins did not take the build",
        "Jenkins was asked several times to start {job}, failed each time, and shows no build. See its log.",
    ),
    "vanished": _Wording(
        "Jenkins lost the build", "Jenkins no longer has the build: it was deleted, or lost in a restart."
    ),
    "wrong-commit": _Wording(
        "Jenkins built another commit",
        "The build's Git data does not name this commit (it names {detail}), so it is not trusted."
        " The job must check out `BOT_SHA`.",
    ),
    "out-of-time": _Wording("it ran out of time", "It ran out of time, and was cancelled. {limit}"),
    "unstoppable": _Wording(
        "the build could not be stopped",
        "Jenkins has not shown the build as ended. It may still be running; Bellpull keeps trying.",
    ),
    "shutdown": _Wording(
        "Bellpull was stopped",
        "Bellpull was stopped before Jenkins showed the build as ended, so it may still be running. Stop it"
        " in Jenkins.",
    ),
    "unreadable": _Wording(
        "the run's record cannot be read",
        "The record of a run cannot be read, as can happen after Bellpull is rolled back, so its build may"
        " still be running. Look for builds of this pull request in Jenkins.",
    ),
    "paused": _Wording("CI is paused", "CI is paused: {detail}"),
}


def brief(fault: Fault) -> str:
    """Returns the fault in a few words of plain text."""
    return _WORDINGS[fault.cause].brief


def explanation(fault: Fault, job: str, server: str, limit: str = "") -> str:
    """Returns the fault and its remedy, in Markdown. `limit` is a sentence on the time limit that ran out."""
    detail = code(fault.detail) if fault.detail else "none"
    return _WORDINGS[fault.cause].explanation.format(
        job=code(job), server=code(server), detail=detail, limit=limit
    )


def explanation_for_run(run: Run, fault: Fault) -> str:
    """Returns the fault's explanation, filled in with the run's job, server and time limit."""
    return explanation(fault, run.plan.job, run.plan.server, _time_limit(run))


def _time_limit(run: Run) -> str:
    if run.build:
        return f"A build may take {run.plan.timeout_hours:g} h (`timeout_hours`)."
    reason = f" It was waiting: {code(run.wait_reason)}." if run.wait_reason else ""
    return f"A run may wait {run.plan.wait_hours:g} h (`wait_hours`).{reason}"
