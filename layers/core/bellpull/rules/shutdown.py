"""What becomes of a run when Bellpull stops and will not remember it."""

from bellpull.records.observations import Fault
from bellpull.records.run import Cancel, Run
from bellpull.rules import step


def cancelled(run: Run, now: float) -> Run:
    """Returns the run cancelled, unless it has been, or has its verdict. `step` then stops its build."""
    if run.verdict or run.cancel:
        return run
    return run.replace(cancel=Cancel(cause="shutdown", at=now))


def given_up(run: Run, now: float) -> Run:
    """Returns the run ended without another word from Jenkins. An outcome that it has already stands."""
    run = cancelled(run, now)
    if run.phase == "waiting":
        run, _ = step.step(run, None, now)
    run = step.end_without_result(run, Fault(cause="shutdown"), now)
    return step.after_collection(run, now) if run.phase == "collecting" else run
