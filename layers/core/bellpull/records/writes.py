"""The kinds of write that Bellpull makes to GitHub, and how much each matters when writes run short."""

from typing import Literal, NamedTuple, get_args

from bellpull.records.base import HOUR

#: `fold` is the minimising of outdated comments.
WriteKind = Literal["comment", "status", "check", "fold", "reaction"]

#: The most important comes first.
#:
#: - `revoke-green`: a status that replaces a `success` which no longer holds.
#: - `final-status`: a final status.
#: - `result`: a closing comment, a single reply, or the completion of a check run that was opened.
#: - `correction`: a `pending` that replaces the failure of an earlier run.
#: - `acknowledgement`: the first comment of a command, or the reaction to it.
#: - `progress`: a run's first `pending`, word of a failure before the run's end, or the report of a run whose
#:   check run was never opened.
#: - `cosmetic`: a second `pending`, opening a check run, or folding.
#: - `untested`: the `pending` of a commit that waits for a maintainer, which any outsider can cause.
WritePriority = Literal[
    "revoke-green",
    "final-status",
    "result",
    "correction",
    "acknowledgement",
    "progress",
    "cosmetic",
    "untested",
]
_MOST_IMPORTANT_FIRST: tuple[WritePriority, ...] = get_args(WritePriority)

#: An optional status or check run that has found no room in the write budget for this long is left out.
OPTIONAL_WAIT_SECONDS = HOUR


class WriteNeed(NamedTuple):
    """What one write asks of the write budget."""

    kind: WriteKind
    priority: WritePriority

    @property
    def optional(self) -> bool:
        """Whether the write may be left out for lack of room. The others are called essential."""
        return self.priority not in ("revoke-green", "final-status", "result")


FINAL_STATUS = WriteNeed("status", "final-status")
ESSENTIAL_COMMENT = WriteNeed("comment", "result")
ACKNOWLEDGEMENT = WriteNeed("comment", "acknowledgement")
REACTION = WriteNeed("reaction", "acknowledgement")
EARLY_NOTICE = WriteNeed("comment", "progress")
OPENING_A_CHECK = WriteNeed("check", "cosmetic")
UPDATING_A_CHECK = WriteNeed("check", "progress")
#: Creating a check run that is complete from the start, because its run has already ended.
WHOLE_CHECK = WriteNeed("check", "progress")
COMPLETING_A_CHECK = WriteNeed("check", "result")
FOLDING = WriteNeed("fold", "cosmetic")


def priority_order(priority: WritePriority) -> int:
    """Returns a sort key that puts the most important priority first."""
    return _MOST_IMPORTANT_FIRST.index(priority)
