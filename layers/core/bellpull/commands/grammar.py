"""Defines the commands, and what one repository's comments may say. The flags of `run` are in `flags`."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import sha256

from bellpull.commands.aliases import Alias
from bellpull.commands.flags import FLAG_SETS, INTERNAL_FLAG_KEYS, Flag, OptionValue
from bellpull.commands.wildcards import matches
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
FAILED = Flag(name="failed", help="Run only the pipelines that failed or had no result on this commit.")
_REASON = Flag(name="comment", value="text", required=True, help="Why no test is needed.")

VERBS = (
    Verb(
        "run",
        "Kill earlier builds and start the pipeline on the head commit.",
        (COMMIT,),
        takes_pipelines=True,
    ),
    Verb("kill", "Kill all builds, queued or running.", takes_pipelines=True),
    Verb(
        "skip",
        "Kill all builds and mark the head commit as passed, untested.",
        (_REASON, COMMIT),
        takes_pipelines=True,
    ),
    Verb(
        "reuse-pipeline",
        "Kill all builds and let an earlier pass stand for the head commit.",
        (COMMIT,),
        takes_pipelines=True,
    ),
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
    #: These are the pipelines that the comment named, if it named any. A name may hold the wildcard `*`.
    pipelines: tuple[str, ...] = ()
    #: The comment gave `--failed`, which picks pipelines as names do, and so is none of the `options`.
    only_failed: bool = False
    #: One of the flags makes the run partial.
    partial: bool = False

    @property
    def variant(self) -> str:
        """Returns a text that is the same for two commands if their flags ask for the same testing."""
        options = {
            key: sorted(value) if isinstance(value, tuple) else value
            for key, value in self.options.items()
            if key not in INTERNAL_FLAG_KEYS
        }
        return sha256(repr(sorted(options.items())).encode()).hexdigest()[:16]

    def for_pipelines(self, names: Iterable[str]) -> "Command":
        """Returns a copy that is for exactly these pipelines."""
        return self.replace(pipelines=tuple(names), only_failed=False)

    def with_options(self, **changes: OptionValue | None) -> "Command":
        """Returns a copy with these options changed. A value of None removes its option."""
        options = {key: value for key, value in (self.options | changes).items() if value is not None}
        return self.replace(options=options)


@dataclass(frozen=True)
class Grammar:
    """The prefix, flags, stages, pipelines and aliases that one repository's commands may use."""

    prefix: str = "/bot"
    run_flags: tuple[Flag, ...] = FLAG_SETS["gpu"]
    stages: tuple[str, ...] = ()
    pipelines: tuple[str, ...] = ()
    aliases: tuple[Alias, ...] = ()

    @cached_property
    def verbs(self) -> dict[str, Verb]:
        """Returns the verbs by name, with this repository's flags added to `run`."""
        verbs = {verb.name: verb for verb in VERBS}
        # A repository may have a flag of its own that is called `--failed`, and that one then stands.
        failed = () if any(flag.name == FAILED.name for flag in self.run_flags) else (FAILED,)
        return verbs | {"run": replace(verbs["run"], flags=self.run_flags + failed + verbs["run"].flags)}

    def pipelines_matching(self, patterns: Iterable[str]) -> list[str]:
        """Returns the pipelines that any of these names or patterns means, in any letter case."""
        wanted = [pattern.lower() for pattern in patterns]
        return [name for name in self.pipelines if any(matches(pattern, name.lower()) for pattern in wanted)]

    def flags_of(self, command: Command) -> list[tuple[Flag, OptionValue]]:
        """Returns each flag that the command gives, paired with its value."""
        flags = self.verbs[command.verb].flags
        return [(flag, command.options[flag.key]) for flag in flags if flag.key in command.options]
