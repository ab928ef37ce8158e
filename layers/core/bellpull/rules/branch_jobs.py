"""Which job of a multibranch project a run uses, what that job must declare, and how long it is awaited."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from bellpull.commands.flags import Flag
from bellpull.config import Pipeline
from bellpull.config.templates import DEFAULT_PARAMETERS, RUN_ID_PARAMETER
from bellpull.records.observations import Fault
from bellpull.records.request import Request
from bellpull.records.run import CancelCause, Run
from bellpull.records.subject import Subject
from bellpull.rules.step import end_without_result

#: Jenkins acts on its own webhook within seconds. A scan visits every branch, so it is asked for only later.
SCAN_AFTER_SECONDS = 30
#: How long the scan has to find the job.
SCAN_SECONDS = 15 * 60
#: This is a value of `Run.wait_reason`.
NO_JOB_YET = "Jenkins has no job that can build it yet"
_STRATEGY_SUFFIXES = ("", "-head", "-merge")


def pull_job_name(number: int, checkout_strategy: str | None) -> str:
    return f"PR-{number}-{checkout_strategy}" if checkout_strategy else f"PR-{number}"


def branch_job_name(branch: str) -> str:
    """Returns the name of a branch's job. Jenkins escapes just these characters in it."""
    return re.sub(r"[#%/?\[\]\\]", lambda match: f"%{ord(match[0]):02X}", branch)


def is_merge_group_job(path: str) -> bool:
    return path.rpartition("/")[2].startswith(branch_job_name("gh-readonly-queue/"))


def other_names_for(job_name: str) -> list[str]:
    """Returns what a pull request's job would be called under the other checkout strategies."""
    pull = re.fullmatch(r"(PR-\d+)(-head|-merge)?", job_name)
    if not pull:
        return []
    names = [pull[1] + suffix for suffix in _STRATEGY_SUFFIXES]
    # With both strategies, one job can appear a moment before the other.
    return names[:1] if pull[2] else names[1:]


def required_parameters(pipeline: Pipeline, flags: Iterable[Flag]) -> tuple[str, ...]:
    """Returns the parameters without which a branch job would test something other than what is asked.

    The default parameters only tell the job what it knows anyway, unless they carry a flag.
    """
    required = [
        name for name, template in pipeline.parameters.items() if DEFAULT_PARAMETERS.get(name) != template
    ]
    required += [name for flag in flags for name in pipeline.parameters_carrying(flag)]
    return tuple(dict.fromkeys([RUN_ID_PARAMETER, *required])) if required else ()


def reason_not_to_trigger(subject: Subject, request: Request, run: Run, now: float) -> CancelCause | None:
    """Returns why a new build of the branch job would not be the one that was approved, or None."""
    if subject.head.sha != run.sha:
        return "push"
    if subject.base != request.base:
        return "retarget"
    has_grant = subject.grant is not None and now < subject.grant.until
    return "revoke" if run.needs_grant and not has_grant else None


class JobWait(NamedTuple):
    run: Run
    #: Whether to ask Jenkins for a scan, before the run is saved.
    asks_for_scan: bool = False


def after_job_not_found(run: Run, now: float) -> JobWait:
    """Returns how a run goes on when its job is missing: it waits, asks once for a scan, and gives up."""
    missing_since = run.job_missing_since or now
    run = run.replace(job_missing_since=missing_since, wait_reason=NO_JOB_YET)
    if run.scan_requested_at is None:
        if now < missing_since + SCAN_AFTER_SECONDS:
            return JobWait(run)
        return JobWait(run.replace(scan_requested_at=now), asks_for_scan=True)
    if now < run.scan_requested_at + SCAN_SECONDS:
        return JobWait(run)
    return JobWait(end_without_result(run, Fault(cause="no-branch-job"), now))
