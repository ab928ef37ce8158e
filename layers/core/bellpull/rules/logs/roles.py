"""What a line of a log can mean, and the form of a rule that says so. The rules are in `patterns.py`."""

from dataclasses import dataclass
from enum import Enum, auto


class Role(Enum):
    """What a line does in the story of a build."""

    #: It says nothing about this build.
    BOILERPLATE = auto()
    #: A step begins.
    COMMAND = auto()
    #: A command that tidies up, whose errors seldom matter.
    CLEAN_UP = auto()
    STEP_PASSED = auto()
    #: A step has failed, so the cause is above and what follows may be clean-up.
    STEP_FAILED = auto()
    #: A step was stopped from outside, so what it printed last tells the most.
    INTERRUPTED = auto()
    #: The pipeline has ended, and Jenkins prints the exception that ended it.
    PIPELINE_ENDED = auto()
    #: A tool stops because of something that it has just printed.
    GAVE_UP = auto()
    #: A tool counts its failures.
    SUMMARY = auto()
    #: Something is going well, whatever words its name has.
    PROGRESS = auto()
    #: A frame of a stack trace, or another line that only locates a message.
    FRAME = auto()
    #: It announces a list that looks like one of failures, but is not.
    HARMLESS_HEADING = auto()
    #: It announces errors, and their messages follow.
    HEADING = auto()
    #: It names a failed test. The message may follow.
    FAILED_TEST = auto()
    #: It says what went wrong.
    ERROR = auto()
    #: It may be the cause if there is nothing better.
    SUSPECT = auto()
    WARNING = auto()
    PLAIN = auto()


@dataclass(frozen=True)
class Rule:
    """A kind of line. Rules see a line's `message`, which has no timestamp, tags or indentation."""

    name: str
    role: Role
    #: How likely such a line is to be the cause, from 0 to 1.
    weight: float = 0
    #: A regular expression for the start of the line.
    starts: str = ""
    #: Regular expressions for any part of the line. Each begins with plain text, which makes it quick.
    contains: tuple[str, ...] = ()
    #: Plain text for any part of the line, in either case, separated by `|`.
    phrases: str = ""
    is_shown: bool = True
    #: Such an error keeps a program from being built, or from running to its end.
    is_fatal: bool = False
