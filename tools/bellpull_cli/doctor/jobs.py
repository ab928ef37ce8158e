"""Checks the jobs of one pipeline, with the same advice that a refused run would get."""

from bellpull.config.jobs import is_glob
from bellpull.config.templates import RUN_ID_PARAMETER, variables_in, with_run_id
from bellpull.http import ServiceError
from bellpull.jenkins.api import Jenkins, JenkinsRejected, fault_of
from bellpull.jenkins.child_jobs import child_jobs_named_by
from bellpull.jenkins.kinds.parameterized import ParameterizedJob
from bellpull.jenkins.models import Job
from bellpull.records.observations import Fault, FaultCause
from bellpull.replies.faults import brief, explanation

from .findings import FindingCollector
from .multibranch import check_project
from .plans import Plan, Role

#: The key of the configuration that names a job in each role.
_KEYS = {"job": "`job`", "child job": "`child_jobs`", "base job": "`base_job`"}


def check_jobs(notes: FindingCollector, jenkins: Jenkins, plan: Plan, server: str | None = None) -> None:
    """Checks those of the pipeline's jobs that are on this server, which by default is its own."""
    server = server or plan.pipeline.server
    for role, template in plan.jobs_on(server):
        path = plan.filled(template)
        job_notes = notes.about(f"Job {path or template} on {server}")
        if not path:
            job_notes.unchecked(role, "Its name depends on the base branch, and none is known.")
            continue
        check = _check_glob if is_glob(path) else _check_job
        check(job_notes, jenkins, server, plan, role, path)
        if {"base", "base_slug"} & set(variables_in(template)):
            notes.about(f"Jenkins {server}").unchecked(
                "other base branches", f"{template} is filled in only for the default and the named branches."
            )


def _check_glob(
    notes: FindingCollector, jenkins: Jenkins, server: str, plan: Plan, role: Role, glob: str
) -> None:
    try:
        matches = child_jobs_named_by(lambda _: jenkins, server, glob)
    except ServiceError as error:
        _report_error(notes, error, server, role, glob)
        return
    if not matches:
        fix = "Correct `child_jobs`, or grant Read on the jobs. A `*` matches within one folder only."
        notes.warn(role, "It matches no job at present.", fix)
        return
    notes.ok(role, f"It matches {len(matches)} {'job' if len(matches) == 1 else 'jobs'}.")
    for match in matches:
        _check_job(notes.about(f"Job {match.path} on {server}"), jenkins, server, plan, role, match.path)


def _check_job(
    notes: FindingCollector, jenkins: Jenkins, server: str, plan: Plan, role: Role, path: str
) -> None:
    try:
        job = jenkins.job(path)
        if role == "job" and plan.pipeline.is_multibranch:
            check_project(notes, jenkins, job, path, plan)
        elif role == "job":
            _check_triggered_job(notes, jenkins, job, path, plan)
        elif job.is_folder or "multibranch" in job.kind.lower():
            raise JenkinsRejected("no-job")
        elif role == "child job" and job.aborts_previous_build:
            _fail_aborting(notes)
        elif server != plan.pipeline.server and RUN_ID_PARAMETER not in job.parameters:
            notes.warn(
                role,
                f"It does not declare {RUN_ID_PARAMETER}, so a build of it is found only if another child on"
                " its server starts it.",
                f"Declare {RUN_ID_PARAMETER}, and have the pipeline's job pass it on.",
            )
        else:
            notes.ok(role, "It exists.")
    except ServiceError as error:
        _report_error(notes, error, server, role, path)


def _report_error(notes: FindingCollector, error: ServiceError, server: str, role: Role, path: str) -> None:
    fault = fault_of(error)
    fix = explanation(fault, path, server).replace("`job`", _KEYS[role])
    # A base job only adds labels to a report, whereas a child's stages decide what is reused.
    report = notes.warn if role == "base job" else notes.fail
    report(role, _sentence(fault), fix)


def _check_triggered_job(notes: FindingCollector, jenkins: Jenkins, job: Job, path: str, plan: Plan) -> None:
    """Makes the check that comes before every trigger, but reports all its faults and not only the first."""
    templates = with_run_id(plan.pipeline.parameters)
    values = {name: plan.filled(template) for name, template in templates.items()}
    faults = list(ParameterizedJob(jenkins, path).faults(job, values))
    causes = {fault.cause for fault in faults}

    def fail(check: str, cause: FaultCause) -> None:
        for fault in faults:
            if fault.cause == cause:
                notes.fail(check, _sentence(fault), explanation(fault, path, plan.pipeline.server))

    if causes & {"multibranch", "no-job"}:
        raise JenkinsRejected(faults[0].cause)
    fail("job", "disabled")
    if "disabled" not in causes:
        notes.ok("job", "It exists, is buildable and is not multibranch.")
    fail("parameters", "parameters")
    if "parameters" not in causes:
        notes.ok("parameters", f"It declares all {len(templates)}.")
    fail("parameters", "choice")
    for name, value in values.items():
        if value is None and job.choices_of(name):
            detail = f"{name} is a choice, so a run with any other value is refused."
            notes.warn("parameters", detail, "Make it a string parameter.")
    _check_concurrency(notes, job, plan)


def _check_concurrency(notes: FindingCollector, job: Job, plan: Plan) -> None:
    if job.aborts_previous_build:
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


def _fail_aborting(notes: FindingCollector) -> None:
    notes.fail(
        "concurrent builds",
        "Each new build aborts the one before it, even if that tests another pull request.",
        "Remove `disableConcurrentBuilds(abortPrevious: true)`, and untick Do not allow concurrent builds in"
        " the job's settings. Bellpull itself stops a pull request's outdated builds.",
    )


def _sentence(fault: Fault) -> str:
    text = brief(fault)
    return f"{text[0].upper()}{text[1:]}."
