"""Defines the built-in flags of `run`. To add one, add it to `_BASIC` or `_GPU`.

A flag's parsing, its line in the help, the value that Jenkins receives and whether it makes a run partial all
follow from its definition.
"""

from collections.abc import Sequence
from typing import Literal

from bellpull.commands.wildcards import matches, matching, may_overlap
from bellpull.value import Setting

OptionValue = bool | int | str | tuple[str, ...]
Role = Literal["read", "triage", "write", "maintain", "admin"]

#: Bellpull acts on the flags with these keys itself, and leaves them out of the options that Jenkins gets.
INTERNAL_FLAG_KEYS = ("commit", "reuse_test", "disable_reuse_test")
#: These built-in flags change neither what a stage does nor which stages there are.
_FLAGS_THAT_LEAVE_STAGES_ALONE = ("disable-fail-fast", "detailed-log")


class Rule(Setting):
    """Says who may use a command or a flag.

    A person must match any one of `role`, `teams` and `users`. If `label` is set, the pull request must have
    that label as well.
    """

    role: Role | None = None
    teams: tuple[str, ...] = ()
    users: tuple[str, ...] = ()
    label: str | None = None
    #: A flag's rule with these patterns applies only when the flag is given a value that they match.
    values: tuple[str, ...] = ()

    @property
    def names_people(self) -> bool:
        """Returns whether the rule limits who may act, as opposed to only asking for a label."""
        return bool(self.role or self.teams or self.users)

    def applies_to(self, given: OptionValue, stages: Sequence[str] = ()) -> bool:
        """Returns whether the rule guards this value of its flag, in any letter case.

        A wildcard is guarded if it can select a guarded name: one of `stages` or, without those, any name.
        """
        if not self.values:
            return True
        guarded = [pattern.lower() for pattern in self.values]
        items = [item.lower() for item in (given if isinstance(given, tuple) else (str(given),))]
        if not stages:
            return any(may_overlap(item, pattern) for item in items for pattern in guarded)
        names = [name for name in map(str.lower, stages) if any(matches(glob, name) for glob in guarded)]
        return any(any(matching(item, names)) for item in items)


class Flag(Setting):
    """The definition of a flag, either built in or from a repository's settings."""

    name: str
    help: str = ""
    #: This is the kind of value that follows the flag. A switch takes none.
    value: Literal["switch", "list", "text", "number", "optional-number", "commit"] = "switch"
    #: If there are choices, any other value is refused.
    choices: tuple[str, ...] = ()
    #: A partial run tests too little to pass the commit. This is True, or the values that make a run partial.
    partial: bool | tuple[str, ...] = False
    #: The flag changes nothing inside a stage, so runs with it and without it share their passes.
    whole_stages: bool = False
    #: The flag's values are checked against the repository's `stages`.
    names_stages: bool = False
    #: The flags with these names cannot be given together with this one.
    conflicts: tuple[str, ...] = ()
    #: This names a list flag that must be given too, with exactly one name and no wildcard.
    needs_one: str | None = None
    required: bool = False
    #: The run goes ahead of others that wait for a capped pipeline.
    priority: bool = False
    access: Rule | None = None

    @property
    def key(self) -> str:
        """Returns the name with underscores, as `Command.options` and Jenkins have it."""
        return self.name.replace("-", "_")

    @property
    def alters_stage_behaviour(self) -> bool:
        """Returns whether this flag may change what happens inside a stage."""
        return not (self.whole_stages or self.priority or self.key in INTERNAL_FLAG_KEYS)

    @property
    def picks_stages(self) -> bool:
        """Returns whether this flag may add whole stages, or leave them out."""
        return self.whole_stages and self.name not in _FLAGS_THAT_LEAVE_STAGES_ALONE

    def allows_reuse(self, given: OptionValue) -> bool:
        """Returns whether a run with this flag may take passes from other runs, and give them its own.

        It may not if the flag makes the run partial by cutting short what happens inside its stages.
        """
        return self.whole_stages or not self.makes_partial(given)

    def makes_partial(self, given: OptionValue) -> bool:
        """Returns whether a run is partial when this flag has the value `given`."""
        if isinstance(self.partial, bool):
            return self.partial
        values = given if isinstance(given, tuple) else (str(given),)
        return any(value in self.partial for value in values)


def _stage_filter(name: str, help: str, **rest: object) -> Flag:
    """Returns a flag that leaves whole stages out, and so makes a run partial."""
    return Flag.model_validate({"name": name, "help": help, "partial": True, "whole_stages": True, **rest})


#: These flags suit any pipeline.
_BASIC = (
    Flag(
        name="disable-fail-fast",
        help="Carry on after a build, test or infrastructure failure.",
        whole_stages=True,
    ),
    Flag(
        name="skip-test",
        help="Leave out test stages. Build, package and sanity stages still run.",
        partial=True,
    ),
    _stage_filter(
        "stage-list",
        'Run only these stages. `*` is a wildcard, brackets are literal, `""` means none.',
        value="list",
        names_stages=True,
    ),
    Flag(
        name="extra-stage",
        help="Run these stages as well.",
        value="list",
        names_stages=True,
        whole_stages=True,
    ),
    Flag(name="post-merge", help="Run the post-merge pipeline."),
    Flag(
        name="reuse-test",
        help="Reuse this commit's artifacts and passed stages (the default), or only those of pipeline N.",
        value="optional-number",
        conflicts=("disable-reuse-test",),
    ),
    Flag(name="disable-reuse-test", help="Reuse nothing."),
    Flag(name="detailed-log", help="Send all logs to the console.", whole_stages=True),
    Flag(
        name="debug",
        help="Open the CI container. Needs exactly one stage, without wildcard, in `--stage-list`.",
        partial=True,
        needs_one="stage-list",
    ),
)

#: These flags suit a pipeline that tests on GPUs.
_GPU = (
    _stage_filter("gpu-type", "Run only the stages on these GPU types.", value="list"),
    _stage_filter(
        "test-backend",
        "Leave out the stages of other back ends.",
        value="list",
        choices=("pytorch", "cpp", "tensorrt", "triton"),
    ),
    _stage_filter("only-multi-gpu-test", "Run the multi-GPU tests alone."),
    _stage_filter(
        "disable-multi-gpu-test",
        "Leave the multi-GPU tests out.",
        conflicts=("only-multi-gpu-test", "add-multi-gpu-test"),
    ),
    Flag(name="add-multi-gpu-test", help="Run the multi-GPU tests as well.", whole_stages=True),
)

#: A repository picks one of these with its `flag_set` setting.
FLAG_SETS = {"gpu": _BASIC + _GPU, "basic": _BASIC, "none": ()}
BUILT_IN_FLAGS = {flag.name: flag for flag in _BASIC + _GPU}
