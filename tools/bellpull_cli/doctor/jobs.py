"""Checks the jobs of one pipeline. Where a run would be refused too, the fix is in the same words."""

from bellpull.config.templates import RUN_ID_PARAMETER, variables_in
from bellpull.http import ServiceError
from bellpull.jenkins.api import Jenkins, JenkinsRejected, fault_of
from bellpull.jenkins.models import Job
from bellpull.records.observations import Fault
from bellpull.replies.faults import brief, explanation

from .findings import Notes
from .plans import Plan


def check_jobs(notes: Notes, jenkins: Jenkins, plan: Plan) -> None:
    pipeline = plan.pipeline
    roles = [("job", pipeline.job), *(("child job", job) for job in pipeline.child_jobs)]
    roles += [("base job", pipeline.base_job)] if pipeline.base_job else []
    for role, template in roles:
        path = plan.filled(template)
        own = notes.about(f"Job {path or template} on {pipeline.server}")
        if not path:
            own.unchecked(role, "Its name depends on the base branch, and none is known.")
            continue
        try:
            job = jenkins.job(path)
            if role == "job":
                _startable(own, job, path, plan)
            elif job.buildable is None or "multibranch" in job.kind.lower():
                raise JenkinsRejected("no-job")
            elif role == "child job" and _aborts_previous(job):
                _fail_aborting(own)
            else:
                own.ok(role, "It exists.")
        except ServiceError as error:
            fault = fault_of(error)
            fix = explanation(fault, path, pipeline.server)
            key = {"job": "`job`", "child job": "`child_jobs`", "base job": "`base_job`"}[role]
            # A base job only adds labels to a report. A child's stages decide what is reused.
            report = own.warn if role == "base job" else own.fail
            report(role, _sentence(fault), fix.replace("`job`", key))
        if {"base", "base_slug"} & set(variables_in(template)):
            notes.about(f"Jenkins {pipeline.server}").unchecked(
                "other base branches", f"{template} is filled in only for the default and the named branches."
            )


def _startable(notes: Notes, job: Job, path: str, plan: Plan) -> None:
    """Unlike a trigger, it goes on after the first fault."""

    def fail(check: str, fault: Fault) -> None:
        notes.fail(check, _sentence(fault), explanation(fault, path, plan.pipeline.server))

    if job.multibranch:
        raise JenkinsRejected("multibranch")
    if job.buildable is None:
        raise JenkinsRejected("no-job")
    if job.buildable:
        notes.ok("job", "It exists, is buildable and is not multibranch.")
    else:
        fail("job", Fault(cause="disabled"))

    sent = {RUN_ID_PARAMETER: "{run_id}"} | plan.pipeline.parameters
    if missing := [name for name in sent if name not in job.parameters]:
        fail("parameters", Fault(cause="parameters", detail=", ".join(missing)))
    else:
        notes.ok("parameters", f"It declares all {len(sent)}.")
    for name, template in sent.items():
        choices = job.parameters[name].choices if name in job.parameters else None
        if choices and (value := plan.filled(template)) is None:
            detail = f"{name} is a choice, so a run with any other value is refused."
            notes.warn("parameters", detail, "Make it a string parameter.")
        elif choices and value not in choices:
            fail("parameters", Fault(cause="choice", detail=f"{name}={value}"))
    _concurrency(notes, job, plan)


def _concurrency(notes: Notes, job: Job, plan: Plan) -> None:
    if _aborts_previous(job):
        _fail_aborting(notes)
    elif job.concurrent_build:
        notes.ok("concurrent builds", "Allowed.")
    elif plan.pipeline.max_concurrent == 1:
        notes.ok("concurrent builds", "Not allowed, in line with `max_concurrent = 1`.")
    else:
        notes.fail(
            "concurrent builds",
            "Not allowed, so each pull request waits for all the others.",
            "Remove `disableConcurrentBuilds()`, or allow them in the job's settings."
            " If one at a time is meant, set `max_concurrent = 1`.",
        )


def _aborts_previous(job: Job) -> bool:
    """Jenkins does not export `abortPrevious`. It shows as this property on a concurrent job."""
    kinds = [each.kind for each in job.properties if each]
    return job.concurrent_build and any(
        kind.endswith(".DisableConcurrentBuildsJobProperty") for kind in kinds
    )


def _fail_aborting(notes: Notes) -> None:
    notes.fail(
        "concurrent builds",
        "Each new build aborts the one before it, even if that tests another pull request.",
        "Remove `disableConcurrentBuilds(abortPrevious: true)`, and untick Do not allow concurrent builds in"
        " the job's settings. Bellpull itself stops a pull request's outdated builds.",
    )


def _sentence(fault: Fault) -> str:
    text = brief(fault)
    return f"{text[0].upper()}{text[1:]}."
