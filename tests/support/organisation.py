"""A world that serves every repository of acme through one wildcard."""

from poller.search_start import SearchStart
from poller.wildcards import refresh_directory
from tests.support.searching import unannounced


def serve_everything(world, settings="", top=""):
    world.use_config(f"""{top}
        [github]
        api_url = "{world.github.url}"
        [jenkins.main]
        url = "{world.jenkins_url}"
        [repos."acme/*"]
        job = "{{name}}/pull-requests"
        {settings}""")


def add_repo(world, name, private=False):
    """Adds a repository in which `dana` may write, and its job."""
    repo = world.github.add_repo(name, private)
    repo.grant("dana", "write")
    world.jenkins.add_job(f"{repo.name}/pull-requests")
    return repo


def say_unheard(pr, text):
    with unannounced(pr.repo):
        pr.say(text)


def pass_minutes(world, minutes):
    """Lets each minute's search happen, without the ticks between."""
    world.losing.add("ticks")
    world.wait(60 * minutes)
    world.losing.clear()


def list_repositories(world):
    services = world.new_services()
    refresh_directory(services, "acme/*", SearchStart(services))
