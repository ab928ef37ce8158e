"""`bellpull show N`: everything on record about one command."""

from bellpull.aws.store import Store
from bellpull.messages import RepoRef
from bellpull.records.request import Request
from bellpull.records.run import Run
from bellpull.replies.faults import explained_for

from ..errors import CannotRun
from .output import Row, duration, print_table, say, stamp
from .runs import summary


def find(store: Store, repos: list[RepoRef], number: int) -> Request:
    found = [
        request
        for repo in repos
        if (request := next(store.history(repo.id, lambda given, _: given == number), None))
    ]
    if not found:
        names = ", ".join(repo.name for repo in repos)
        raise CannotRun(f"There is no run {number} in {names}. `bellpull runs` lists those on record.")
    if len(found) > 1:
        names = ", ".join(request.repo.name for request in found)
        raise CannotRun(f"Several repositories have a run {number}. Choose one with --repo: {names}.")
    return found[0]


def story(request: Request) -> Row:
    row, asked = summary(request), request.trigger.at
    for pipeline, run in zip(row["pipelines"], request.runs, strict=True):
        pipeline["notes"] = _notes(run)
    events = [(asked, f"asked for, by {request.trigger.kind}")]
    return row | {
        "correlation_id": request.id,
        "answer": request.answer,
        "owed": request.pending_posts,
        "timeline": [
            {"at": stamp(at), "seconds": round(max(at - asked, 0), 3), "event": event}
            for at, event in (*events, *request.timeline)
        ],
    }


def _notes(run: Run) -> list[str]:
    notes = [f"Retried after {build.url}" for build in run.retried]
    if run.wait_reason and not run.build and not run.outcome:
        notes.append(f"Waiting: {run.wait_reason}")
    if run.reuse:
        more = [f"{run.reuse.more_stages} more"] if run.reuse.more_stages else []
        stages = ", ".join([*run.reuse.stages, *more]) or "none"
        notes.append(f"Reuses build {run.reuse.build}. Passed stages: {stages}")
    if cancel := run.cancel:
        number, by = f" #{cancel.number}" if cancel.number else "", f" ({cancel.by})" if cancel.by else ""
        notes.append(f"Cancelled by {cancel.cause}{number}{by}")
    if run.outcome and run.outcome.reused:
        notes.append(f"Stands on run {run.outcome.reused.number}, of {run.outcome.reused.sha}")
    if run.outcome and run.outcome.fault:
        notes.append(explained_for(run, run.outcome.fault))
    return notes


def show(row: Row) -> None:
    facts = [
        ("Run", f"{row['repo']} #{row['number']}: {row['state']}" + (" (partial)" if row["partial"] else "")),
        ("Command", row["text"]),
        ("By", row["by"]),
        ("Pull request", row["pull"]),
        ("Commit", row["commit"] and f"{row['commit']}, for {row['base']}"),
        ("Correlation id", row["correlation_id"]),
    ]
    for one in row["pipelines"]:
        facts.append((f"Pipeline {one['name']}", f"{one['state']}: {one['job']} on {one['server']}"))
        facts += [("", f"{one['url']} {one['result'] or ''}")] if one["url"] else []
        facts += [("", note) for note in one["notes"]]
    answer = filter(None, (row["answer"] or "").split("\n"))
    facts += [("" if index else "Answer", line) for index, line in enumerate(answer)]
    facts += [("Still to post", ", ".join(row["owed"]))] if row["owed"] else []
    print_table(("", ""), facts)
    say()
    print_table(
        ("When (UTC)", "After", "Event"),
        (
            (one["at"][:-1].replace("T", " "), duration(one["seconds"]), one["event"])
            for one in row["timeline"]
        ),
    )
