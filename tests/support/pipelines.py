"""A world whose repository has several pipelines, each with a job of its own name."""

from bellpull_cli.standins.jenkins import Stage


def use_pipelines(world, settings="", top="", **pipelines):
    """Each keyword names a pipeline, with `_` for `-`, and gives its further settings."""
    tables = []
    for key, own in pipelines.items():
        name = key.replace("_", "-")
        world.jenkins.add_job(name)
        tables.append(f'[repos."acme/engine".pipelines.{name}]\njob = "{name}"\n{own}')
    world.configure("\n".join([settings, *tables]), top, job=None)


def running(world):
    """The names of the jobs that have a running build."""
    return sorted(build.job.name for build in world.jenkins.running)


def states(pr):
    """The state of each status on the head, by its context less the default prefix."""
    contexts = {status.context for status in pr.repo.statuses(pr.head)}
    return {one.removeprefix("ci/jenkins/"): pr.repo.status(pr.head, one).state for one in contexts}


def finish_all(world, failing=(), **details):
    for build in world.jenkins.running:
        if build.job.name in failing:
            stage = Stage("Test", "failure", log=f"error: {build.job.name} broke")
            build.finish("FAILURE", stages=[stage], **details)
        else:
            build.finish(stages=[Stage("Test")], **details)
    world.tick()
