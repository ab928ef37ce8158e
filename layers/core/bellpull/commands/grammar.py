"""The commands, and what one repository's comments may say."""

from dataclasses import dataclass, replace
from functools import cached_property

from bellpull.commands.flags import FLAG_SETS, Flag, OptionValue
from bellpull.value import Value


@dataclass(frozen=True)
class Verb:
    name: str
    help: str
    flags: tuple[Flag, ...] = ()
    takes_pipelines: bool = False
    #: Anyone may use it.
    public: bool = False

    def flag(self, name: str) -> Flag | None:
        return next((flag for flag in self.flags if flag.name == name), None)


COMMIT = Flag(name="commit", value="commit", help="Act only if this full SHA is the head.")
_REASON = Flag(name="comment", value="text", required=True, help="Why no test is needed.")

VERBS = (
    Verb("run", "Kill earlier builds and start the pipeline on the head commit.", (COMMIT,), True),
    Verb("kill", "Kill all builds, queued or running.", takes_pipelines=True),
    Verb("skip", "Kill all builds and mark the head commit as passed, untested.", (_REASON, COMMIT)),
    Verb("reuse-pipeline", "Kill all builds and let an earlier pass stand for the head commit.", (COMMIT,)),
    Verb("allow", "Let this pull request's author run CI on it, a few times and for a while."),
    Verb("revoke", "End what `allow` granted."),
    Verb("status", "Say where the newest run stands, and why the status is what it is.", public=True),
    Verb("help", "Show the commands and flags.", public=True),
)


class Command(Value):
    verb: str
    #: By `Flag.key`.
    options: dict[str, OptionValue] = {}
    pipelines: tuple[str, ...] = ()
    partial: bool = False

    def with_options(self, **changes: OptionValue | None) -> "Command":
        """None takes an option away."""
        options = {key: value for key, value in (self.options | changes).items() if value is not None}
        return self.replace(options=options)


@dataclass(frozen=True)
class Grammar:
    prefix: str = "/bot"
    run_flags: tuple[Flag, ...] = FLAG_SETS["gpu"]
    stages: tuple[str, ...] = ()
    pipelines: tuple[str, ...] = ()

    @cached_property
    def verbs(self) -> dict[str, Verb]:
        verbs = {verb.name: verb for verb in VERBS}
        return verbs | {"run": replace(verbs["run"], flags=self.run_flags + verbs["run"].flags)}

    def flags_of(self, command: Command) -> list[tuple[Flag, OptionValue]]:
        flags = self.verbs[command.verb].flags
        return [(flag, command.options[flag.key]) for flag in flags if flag.key in command.options]
