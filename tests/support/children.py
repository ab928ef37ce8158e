"""Sets up the servers that tests of child builds need."""

from bellpull_cli.standins.jenkins import Jenkins

GRAPH_VIEW, STAGE_VIEW = "pipeline-graph-view", "pipeline-stage-view"
#: The plugins, Graph View's path, and whether it links a `build` step to its child.
JENKINS_KINDS = {
    "new Graph View": ({GRAPH_VIEW}, "stages", True),
    "both, with no links": ({GRAPH_VIEW, STAGE_VIEW}, "stages", False),
    "older Graph View": ({GRAPH_VIEW}, "pipeline-overview", False),
    "oldest Graph View": ({GRAPH_VIEW}, "pipeline-graph", False),
    "Stage View": ({STAGE_VIEW}, "stages", False),
}


def use_plugins(world, kind):
    jenkins = world.jenkins
    plugins, jenkins.graph_view_path, jenkins.graph_view_links_builds = JENKINS_KINDS[kind]
    jenkins.plugins = set(jenkins.plugins) - {GRAPH_VIEW, STAGE_VIEW} | plugins


def add_other_server(world, settings):
    """Returns a second Jenkins, which is configured as `farm`. `settings` go in the repository's table."""
    farm = Jenkins(world.clock)
    servers = {"main": world.jenkins, "farm": farm}
    world.store_secret(
        "jenkins", {name: {"user": one.user, "token": one.token} for name, one in servers.items()}
    )
    world.configure(f'server = "main"\n{settings}', f'[jenkins.farm]\nurl = "{world.network.host(farm.app)}"')
    return farm
