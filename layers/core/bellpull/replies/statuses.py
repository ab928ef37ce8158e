"""The words of the required status."""

from bellpull.records.commit import Status
from bellpull.replies.faults import brief
from bellpull.replies.markup import description
from bellpull.replies.verdicts import why_aborted
from bellpull.rules.status import StatusCandidate


def status_for(standing: StatusCandidate) -> Status:
    request, run = standing.request, standing.run
    reused = run.outcome.reused if run.outcome else None
    url = run.build.url if run.build else reused.url if reused else request.link
    gist = f"{request.id} {f'void {standing.subject.base}' if standing.base_changed else run.progress}"
    return Status(state=standing.state, description=description(_words(standing)), url=url, gist=gist)


def _words(standing: StatusCandidate) -> str:
    request, run, outcome = standing.request, standing.run, standing.run.verdict
    name, again = f"{request.label} #{request.number}", f"Comment {request.prefix} run"
    if standing.base_changed:
        return f"The base branch changed: {again.lower()} for a new run against {standing.subject.base}"
    if not outcome and run.progress == "running":
        return f"{name} is running"
    if not outcome:
        return f"{name} is waiting" + (f": {run.wait_reason}" if run.wait_reason else " to start")
    if outcome.kind == "held":
        why = brief(outcome.fault) if outcome.fault else "Waiting for a maintainer"
        return f"{why}: comment {request.prefix} run to test this commit"
    if outcome.fault and outcome.fault.cause == "unreadable":
        return f"No result: {brief(outcome.fault)}. Ask for a new run"
    if outcome.fault:
        return f"{name} has no result: {brief(outcome.fault)}. {again}"
    if outcome.reused:
        return f"Reusing {request.label} #{outcome.reused.number}, asked by {request.trigger.actor}"
    if outcome.kind == "skipped" and request.command:
        return f"Skipped by {request.trigger.actor}: {request.command.options['comment']}"
    return {
        "untouched": "Not needed: no changed file matches this pipeline's paths",
        "aborted": f"{why_aborted(request, run).replace('`', '')[:100]}. {again}",
        "unbuilt": f"{name} was not built. {again}",
    }.get(outcome.kind, f"{name} {outcome.kind}")
