"""The flags of `run`. One definition yields a flag's parsing, help, Jenkins value and partial rule."""

from typing import Literal

from bellpull.value import Setting

OptionValue = bool | int | str | tuple[str, ...]
Role = Literal["read", "triage", "write", "maintain", "admin"]

#: The flags that Bellpull acts on itself, by key.
BELLPULLS_OWN = ("commit", "reuse_test", "disable_reuse_test")
#: The built-in flags that change neither what a stage does nor which stages there are.
_SAME_STAGES = ("disable-fail-fast", "detailed-log")


class Rule(Setting):
    """Who may: anyone who meets one of `role`, `teams` and `users`. `label` is needed as well."""

    role: Role | None = None
    teams: tuple[str, ...] = ()
    users: tuple[str, ...] = ()
    label: str | None = None

    @property
    def names_people(self) -> bool:
        return bool(self.role or self.teams or self.users)


class Flag(Setting):
    name: str
    help: str = ""
    value: Literal["switch", "list", "text", "number", "optional-number", "commit"] = "switch"
    choices: tuple[str, ...] = ()
    #: True, or the values that make a run partial.
    partial: bool | tuple[str, ...] = False
    #: The flag changes nothing inside a stage, so runs with it and without it share their passes.
    whole_stages: bool = False
    #: Values are checked against the repository's `stages`.
    names_stages: bool = False
    conflicts: tuple[str, ...] = ()
    #: A list flag that must hold exactly one name, with no wildcard.
    needs_one: str | None = None
    required: bool = False
    #: The run goes ahead of others that wait for a capped pipeline.
    priority: bool = False
    access: Rule | None = None

    @property
    def key(self) -> str:
        return self.name.replace("-", "_")

    @property
    def changes_stages(self) -> bool:
        """Whether a stage may do something else under this flag."""
        return not (self.whole_stages or self.priority or self.key in BELLPULLS_OWN)

    @property
    def picks_stages(self) -> bool:
        """Whether this flag may add whole stages, or leave them out."""
        return self.whole_stages and self.name not in _SAME_STAGES

    def makes_partial(self, given: OptionValue) -> bool:
        if isinstance(self.partial, bool):
            return self.partial
        values = given if isinstance(given, tuple) else (str(given),)
        return any(value in self.partial for value in values)


def _selector(name: str, help: str, **rest: object) -> Flag:
    return Flag.model_validate({"name": name, "help": help, "partial": True, "whole_stages": True, **rest})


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
    _selector(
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

_GPU = (
    _selector("gpu-type", "Run only the stages on these GPU types.", value="list"),
    _selector(
        "test-backend",
        "Leave out the stages of other back ends.",
        value="list",
        choices=("pytorch", "cpp", "tensorrt", "triton"),
    ),
    _selector("only-multi-gpu-test", "Run the multi-GPU tests alone."),
    _selector(
        "disable-multi-gpu-test",
        "Leave the multi-GPU tests out.",
        conflicts=("only-multi-gpu-test", "add-multi-gpu-test"),
    ),
    Flag(name="add-multi-gpu-test", help="Run the multi-GPU tests as well.", whole_stages=True),
)

FLAG_SETS = {"gpu": _BASIC + _GPU, "basic": _BASIC, "none": ()}
BUILT_IN_FLAGS = {flag.name: flag for flag in _BASIC + _GPU}
