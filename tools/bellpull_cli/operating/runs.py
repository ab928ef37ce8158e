"""Prints the tables of `bellpull runs`."""

from collections.abc import Sequence

from bellpull.views.active import ActiveRun
from bellpull.views.runs import RunSummary

from .output import print_listing, say, short_sha, to_the_minute

_HEADINGS = ("#", "When (UTC)", "PR", "Commit", "By", "State", "Build", "Command")
_ACTIVE_HEADINGS = (
    "#",
    "Pipeline",
    "PR",
    "Commit",
    "By",
    "State",
    "Since (UTC)",
    "Expected end",
    "Build",
    "Place",
    "Reason",
)
_COMMAND_WIDTH = 60


def print_runs(runs: Sequence[RunSummary]) -> None:
    if not runs:
        say("No runs.")
        return
    print_listing(_HEADINGS, [(run.repo, _cells(run)) for run in runs])


def _cells(run: RunSummary) -> list[object]:
    builds = ", ".join(str(pipeline.build) for pipeline in run.pipelines if pipeline.build)
    command = run.text if run.trigger == "comment" else f"{run.text} ({run.trigger})"
    if len(command) > _COMMAND_WIDTH:
        command = command[: _COMMAND_WIDTH - 3] + "..."
    return [
        run.number,
        to_the_minute(run.at),
        run.pull,
        short_sha(run.commit),
        run.by,
        run.state,
        builds or None,
        command,
    ]


def print_active(runs: Sequence[ActiveRun]) -> None:
    if not runs:
        say("Nothing is running or waiting.")
        return
    print_listing(_ACTIVE_HEADINGS, [(run.repo, _active_cells(run)) for run in runs])


def _active_cells(run: ActiveRun) -> list[object]:
    return [
        run.number,
        run.pipeline,
        run.pull,
        short_sha(run.commit),
        run.by,
        "failing" if run.failing else run.state,
        to_the_minute(run.since),
        to_the_minute(run.expected_end) if run.expected_end else None,
        run.build,
        run.place,
        run.reason,
    ]
