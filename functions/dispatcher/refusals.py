"""The reasons for which a request is not carried out.

A person's command is answered with the text of any of them. An automatic run has nobody to answer, so
`events` catches each kind by name and decides what it means there.
"""


class CommandRefused(Exception):
    """The command changes nothing and kills nothing. The exception's text is the reply."""


class NoPipelineApplies(CommandRefused):
    """No pipeline is for this base branch, or one that the command names is not."""


class Misconfigured(CommandRefused):
    """The configuration cannot serve this base branch. People are told even if nobody gave a command."""


class UnsafeParameter(CommandRefused):
    """A branch name or a flag's value holds a `$`, which Jenkins would expand."""


class RequestTooLarge(CommandRefused):
    """The request, with its runs, would not fit in its record."""


class RunPaused(Exception):
    """An operator has paused all that a `run` would build. The exception's text is their message."""
