"""`bellpull demo --web`: the demo's stack, with a page where a visitor plays the pull request."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from bellpull.aws.store import Store
from bellpull.messages import RepoRef

from ..hosting import hosted
from ..stack.dashboard import DashboardFunction, mount_dashboard
from ..stack.gateway import check_free
from .history import save_history
from .linked_pages import add_linked_pages
from .page import Page
from .terminal import Terminal
from .world import JOB, REPO, World, stack_between, standins

_MADE_UP_RUNS = 1500
_MADE_UP_DAYS = 90
#: This continues the repository's table.
_MORE_CONFIG = f"""first_number = {_MADE_UP_RUNS + 1}
[dashboard]
access = "public"
notice = "This is the demo. The runs up to #{_MADE_UP_RUNS} are made up, and so are their figures."
"""


def serve_page(port: int) -> None:
    """Runs until it is interrupted."""
    check_free("127.0.0.1", port)
    terminal, dashboard = Terminal(), None
    terminal.progress("Starting a stand-in GitHub and Jenkins")
    with (
        standins() as world,
        hosted_page(world, port, lambda: dashboard) as url,
        stack_between(world, world.config + _MORE_CONFIG, terminal.progress, _log_failures, url) as stack,
    ):
        terminal.progress(f"Making up {_MADE_UP_DAYS} days of history for the dashboard")
        store = Store(stack.aws.client("dynamodb"), stack.table, time.time)
        repo = RepoRef(id=world.pull.repo.id, name=REPO)
        save_history(store, repo, JOB, _MADE_UP_RUNS, _MADE_UP_DAYS, time.time())
        dashboard = stack.dashboard
        terminal.conclude(f"Open {url} and comment /bot run. Ctrl-C stops the demo.")
        while True:
            time.sleep(60)


@contextmanager
def hosted_page(
    world: World, port: int = 0, dashboard: Callable[[], DashboardFunction | None] = lambda: None
) -> Iterator[str]:
    """Yields the address of the pull request's page, from which every link leads somewhere."""
    app = Page(world).app
    mount_dashboard(app, dashboard)
    with hosted(app, port=port) as url:
        add_linked_pages(world, url)
        yield url


def _log_failures(line: str) -> None:
    # The functions' own logs are JSON; anything else is a crash.
    if ": {" not in line or '"level":"ERROR"' in line:
        print(line, file=sys.stderr)
