"""Builds that are made of builds: which children Jenkins shows for each kind of parent.

A test makes a child with `job.start(upstream=parent)`, or queues one with `job.enqueue(upstream=parent)`. It
ends the child and the parent itself, since no result is passed up. A stop of the parent reaches the children
that it waits for, and a parent does not wait for one that is made with `awaited=False`.

- **Matrix** (`kind="matrix"`): use `parent.start_cell("os=linux")` or `parent.enqueue_cell(…)`. `runs` shows
  an older build's run for each cell that this build has not started. Give tests to the cells: the parent's
  report gathers those of its own cells that have ended.
- **Multijob** (`kind="multijob"`): use `job.start(upstream=parent, phase="Tests")`. The child, which may be a
  multijob or a matrix, gets all the parent's parameters, declared or not. `parent.resume()` makes a build
  that lists the children which had passed as its own, though their causes name the older build.
  A child that was cancelled in the queue is listed with the number 0, an empty URL and no result.
  One that is not awaited stands for a post-build trigger, which passes on no parameters by itself.
- **Freestyle**: `triggeredBuilds` lists an awaited child only once it has ended, and has null for one that is
  deleted or hidden. Other children give only their job, in `triggeredProjects`.
- **Pipeline**: put `Step.building(child)` among a stage's steps. A child that has no such step shows only in
  the console. One that is not awaited gets no `Starting building:` line, but Graph View still links to it.
- **Another server**: make a second `Jenkins`, and call `job.start({"BOT_RUN_ID": …}, cause=…)` there with
  `Cause("remote", host)` or `Cause("user", name)`. Nothing else ties that build to its parent.

Set `job.label` or `build.label` to give either a display name that differs from its name or number.
"""

from bellpull_cli.standins.jenkins.builds import Build


def runs(build: Build) -> list[Build]:
    """Returns a run for each cell of a matrix, from this build or else from the nearest older one."""
    numbers = [other.number for other in build.job.newest_first() if other.number <= build.number]
    found = []
    for _, cell in sorted(build.job.cells.items()):
        number = next((number for number in numbers if number in cell.history), None)
        if number is not None:
            found.append(cell.history[number])
    return found


def cells_with_tests(build: Build) -> list[Build]:
    """Returns the runs of this very build that have published tests."""
    return [run for run in runs(build) if run.number == build.number and run.report]


def sub_builds(build: Build) -> list[Build]:
    """Returns a multijob's children, after those that it took over from the build that it resumes."""
    resumed = build.item.resume_of
    taken_over = [child for child in sub_builds(resumed) if child.outcome == "SUCCESS"] if resumed else []
    return taken_over + build.children


def is_readable(build: Build) -> bool:
    """Returns whether Jenkins finds the build when it follows a parent's reference for the bot's user."""
    return not build.deleted and build.job.visible
