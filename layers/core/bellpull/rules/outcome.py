"""What a finished build, or a cancellation, means for its run. Only here does a run come to have passed."""

from bellpull.records.observations import Build, Fault, FaultCause
from bellpull.records.run import Outcome, Run

#: How many of the commits that a build checked out in place of the run's are named in the reply.
_NAMED_REVISIONS = 10


def outcome_of_build(run: Run, build: Build, now: float) -> Outcome:
    """Returns the outcome of a run whose build has finished."""
    if run.interrupted:
        # A pipeline can catch the interruption and end with any result, even SUCCESS.
        return outcome_of_cancellation(run, now)
    if fault := mismatch(run, build):
        return Outcome(kind="lost", at=now, fault=fault)
    if build.result == "ABORTED":
        return Outcome(kind="aborted", at=now)
    if build.result not in ("SUCCESS", "UNSTABLE", "FAILURE"):
        return Outcome(kind="unbuilt", at=now)

    passed = build.result == "SUCCESS" or (build.result == "UNSTABLE" and run.plan.unstable_passes)
    # A build that failed before its checkout names no commit of the repository, and is simply a failure.
    failed_before_checkout = not passed and not build.revisions
    if run.plan.verify_commit and run.sha not in build.revisions and not failed_before_checkout:
        built = ", ".join(revision[:7] for revision in build.revisions[:_NAMED_REVISIONS])
        cause: FaultCause = "other-head" if run.plan.project else "wrong-commit"
        return Outcome(kind="lost", at=now, fault=Fault(cause=cause, detail=built))
    return Outcome(kind="passed" if passed else "failed", at=now)


def mismatch(run: Run, build: Build) -> Fault | None:
    """Returns why a multibranch job's build, finished or not, is not the one that the run asked for."""
    if not run.plan.project:
        return None
    if build.revisions and run.sha not in build.revisions:
        return Fault(cause="other-head", detail=build.revisions[0][:7])
    if build.merge_target and build.merged_other_base:
        return Fault(cause="other-base", detail=build.merge_target[:7])
    if build.lacks_parameters:
        return Fault(cause="dropped-parameters")
    return None


def outcome_of_cancellation(run: Run, now: float) -> Outcome:
    """Returns the outcome of a run that was cut short. Running out of time is a fault, and not an abort."""
    if run.cancel and run.cancel.cause == "deadline":
        return Outcome(kind="lost", at=now, fault=Fault(cause="out-of-time"))
    if run.cancel and run.cancel.fault:
        return Outcome(kind="lost", at=now, fault=run.cancel.fault)
    return Outcome(kind="aborted", at=now)
