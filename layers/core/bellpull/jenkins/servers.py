"""The Jenkins servers as one run sees them, since its children may be on any."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from bellpull.config.jobs import split_server
from bellpull.jenkins.api import Jenkins

T = TypeVar("T")
R = TypeVar("R")
SideBySide = Callable[[Iterable[Callable[[], None]]], None]


def one_by_one(tasks: Iterable[Callable[[], None]]) -> None:
    for task in tasks:
        task()


@dataclass(frozen=True)
class Servers:
    """A job is named by its path if it is on the run's own server, and otherwise as `server:path`."""

    named: Callable[[str], Jenkins]
    own_name: str
    side_by_side: SideBySide = one_by_one

    @property
    def own(self) -> Jenkins:
        return self.named(self.own_name)

    def locate(self, job: str) -> tuple[Jenkins, str]:
        """Returns the job's server, and its path there."""
        server, path = split_server(job, self.own_name)
        return self.named(server), path

    def map(self, read: Callable[[T], R], items: Sequence[T]) -> list[R]:
        """Reads for all the items side by side, and returns the results in the items' order."""
        results: dict[int, R] = {}

        def task(index: int) -> None:
            results[index] = read(items[index])

        self.side_by_side(partial(task, index) for index in range(len(items)))
        return [results[index] for index in range(len(items))]


def server_of(job: str) -> str:
    """Returns the name of the job's server, or an empty string for the run's own."""
    return split_server(job, "")[0]


def on_server(server: str, path: str) -> str:
    """Returns the name of a job on a server that `server_of` gave."""
    return f"{server}:{path}" if server else path
