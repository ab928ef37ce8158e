"""Finds and prints the run that `bellpull show N` names."""

from collections.abc import Iterator, Sequence

from bellpull.aws.store import Store
from bellpull.messages import RepoRef
from bellpull.views.run_detail import RunDetail, find_run

from ..errors import CannotRun
from .output import duration, print_table, say


def find_only_run(store: Store, repos: Sequence[RepoRef], number: int) -> RunDetail:
    """Returns the run with this number. Raises `CannotRun` unless exactly one repository has it."""
    matches = [run for repo in repos if (run := find_run(store, repo, number))]
    if not matches:
        names = ", ".join(repo.name for repo in repos)
        raise CannotRun(f"There is no run {number} in {names}. `bellpull runs` lists those on record.")
    if len(matches) > 1:
        names = ", ".join(run.repo for run in matches)
        raise CannotRun(f"Several repositories have a run {number}. Choose one with --repo: {names}.")
    return matches[0]


def print_run(run: RunDetail) -> None:
    print_table(("", ""), _facts(run))
    say()
    print_table(
        ("When (UTC)", "After", "Event"),
        ((f"{event.at:%Y-%m-%d %H:%M:%S}", duration(event.seconds), event.event) for event in run.timeline),
    )


def _facts(run: RunDetail) -> Iterator[tuple[str, object]]:
    """Yields a caption and a value for each line. A line that continues the one above has no caption."""
    partial = " (partial)" if run.partial else ""
    yield "Run", f"{run.repo} #{run.number}: {run.state}{partial}"
    yield "Command", run.text
    yield "By", run.by
    yield "Pull request", run.pull
    yield "Commit", f"{run.commit}, for {run.base}" if run.commit else None
    yield "Correlation id", run.correlation_id
    for pipeline in run.pipelines:
        yield f"Pipeline {pipeline.name}", f"{pipeline.state}: {pipeline.job} on {pipeline.server}"
        if pipeline.url:
            yield "", f"{pipeline.url} {pipeline.result or ''}"
        for note in pipeline.notes:
            yield "", note
    answer_lines = [line for line in (run.answer or "").split("\n") if line]
    for index, line in enumerate(answer_lines):
        yield "Answer" if index == 0 else "", line
    if run.pending_posts:
        yield "Still to post", ", ".join(run.pending_posts)
