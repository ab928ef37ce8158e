"""Defines the commands, and what one repository's comments may say. The flags of `run` are in `flags`."""

from dataclasses import dataclass, replace
from functools import cached_property

from bellpull.commands.flags import FLAG_SETS, Flag, OptionValue
from bellpull.value import Value


@dataclass(frozen=True)
class Verb:
    """The definition of a command, such as `run` or `kill`."""

    name: str
    help: str
    flags: tuple[Flag, ...] = ()
    takes_pipelines: bool = False
    #: Anyone may use a public command, whatever their access to the repository.
    public: bool = False

    def flag(self, name: str) -> Flag | None:
        return next((flag for flag in self.flags if flag.name == name), None)


COMMIT = Flag(name="commit", value="commit", help="Act only if this full SHA is the head.")
_REASON = Flag(name="comment", value="text", required=True, help="Why no test is needed.")

VERBS = (
    Verb(
        "run",
        "Kill earlier builds and start the pipeline on the head commit.",
        (COMMIT,),
        takes_pipelines=True,
    ),
    Verb("kill", "Kill all builds, queued or running.", takes_pipelines=True),
    Verb("skip", "Kill all builds and mark the head commit as passed, untested.", (_REASON, COMMIT)),
    Verb("reuse-pipeline", "Kill all builds and let an earlier pass stand for the head commit.", (COMMIT,)),
    Verb("allow", "Let this pull request's author run CI on it, a few times and for a while."),
    Verb("revoke", "End what `allow` granted."),
    Verb("status", "Say where the newest run stands, and why the status is what it is.", public=True),
    Verb("help", "Show the commands and flags.", public=True),
)


class Command(Value):
    """What one comment asks for, once it has been parsed."""

    verb: str
    #: This holds the value of each flag that was given, by `Flag.key`.
    options: dict[str, OptionValue] = {}
    #: These are the pipelines that the comment named, if it named any.
    pipelines: tuple[str, ...] = ()
    #: One of the flags makes the run partial.
    partial: bool = False

    def with_options(self, **changes: OptionValue | None) -> "Command":
        """Returns a copy with these options changed. A value of None removes its option."""
        options = {key: value for key, value in (self.options | changes).items() if value is not None}
        return self.replace(options=options)


@dataclass(frozen=True)
class Grammar:
    """The prefix, flags, stages and pipelines that one repository's commands may use."""

    prefix: str = "/bot"
    run_flags: tuple[Flag, ...] = FLAG_SETS["gpu"]
    stages: tuple[str, ...] = ()
    pipelines: tuple[str, ...] = ()

    @cached_property
    def verbs(self) -> dict[str, Verb]:
        """Returns the verbs by name, with this repository's flags added to `run`."""
        verbs = {verb.name: verb for verb in VERBS}
        return verbs | {"run": replace(verbs["run"], flags=self.run_flags + verbs["run"].flags)}

    def flags_of(self, command: Command) -> list[tuple[Flag, OptionValue]]:
        """Returns each flag that the command gives, paired with its value."""
        flags = self.verbs[command.verb].flags
        return [(flag, command.options[flag.key]) for flag in flags if flag.key in command.options]
