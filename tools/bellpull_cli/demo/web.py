"""`bellpull demo --web`: the demo's stack, with a page where a visitor plays the pull request."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from ..hosting import hosted
from ..stack.gateway import check_free
from .linked_pages import add_linked_pages
from .page import Page
from .terminal import Terminal
from .world import World, connected


def serve_page(port: int) -> None:
    """Runs until it is interrupted."""
    check_free("127.0.0.1", port)
    terminal = Terminal()
    with connected(terminal.progress, _log_failures) as world, hosted_page(world, port) as url:
        terminal.conclude(f"Open {url} and comment /bot run. Ctrl-C stops the demo.")
        while True:
            time.sleep(60)


@contextmanager
def hosted_page(world: World, port: int = 0) -> Iterator[str]:
    """Yields the address of the pull request's page, from which every link leads somewhere."""
    with hosted(Page(world).app, port=port) as url:
        add_linked_pages(world, url)
        yield url


def _log_failures(line: str) -> None:
    # The functions' own logs are JSON; anything else is a crash.
    if ": {" not in line or '"level":"ERROR"' in line:
        print(line, file=sys.stderr)
