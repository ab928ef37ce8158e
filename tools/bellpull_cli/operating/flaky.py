"""Prints the table of `bellpull flaky`."""

from collections.abc import Sequence

from bellpull.views.flaky import FlakyEntry

from .output import print_listing, say, to_the_minute

_HEADINGS = ("Kind", "Name", "Recent", "Flakes", "Failures", "Last seen (UTC)", "Failed in")


def print_flaky(entries: Sequence[FlakyEntry], days: int) -> None:
    if not entries:
        say(f"Nothing has flaked in the last {days} days.")
        return
    print_listing(_HEADINGS, [(entry.repo, _cells(entry)) for entry in entries])


def _cells(entry: FlakyEntry) -> list[object]:
    return [
        entry.kind,
        entry.name,
        entry.recent_flakes,
        entry.flakes,
        entry.failures,
        to_the_minute(entry.last_seen),
        entry.failed_url,
    ]
