"""The parts of GitHub's responses that only `doctor` reads."""

from pydantic import AliasChoices, Field

from bellpull.value import Value


class Owner(Value):
    type: str = "Organization"


class Repository(Value):
    id: int
    full_name: str
    default_branch: str
    private: bool = False
    archived: bool = False
    owner: Owner = Owner()
    permissions: dict[str, bool] | None = None


class Installation(Value):
    permissions: dict[str, str] = {}
    events: tuple[str, ...] = ()
    suspended_at: str | None = None


class HookConfig(Value):
    url: str | None = None
    #: GitHub gives asterisks in place of a secret that is set.
    secret: str | None = Field(default=None, repr=False)


class LastResponse(Value):
    code: int | None = None


class Hook(Value):
    active: bool = True
    events: tuple[str, ...] = ()
    config: HookConfig = HookConfig()
    last_response: LastResponse = LastResponse()


class Delivery(Value):
    status_code: int


class App(Value):
    id: int
    slug: str


class RequiredCheck(Value):
    """A status context that must pass before a merge, and the App that it must come from."""

    context: str
    #: Classic protection and rulesets name this field differently. -1 stands for any source.
    app_id: int | None = Field(default=None, validation_alias=AliasChoices("app_id", "integration_id"))

    def accepts(self, app_id: int | None) -> bool:
        """Returns whether a status from this App counts. None stands for a user's token."""
        return self.app_id in (None, -1, app_id)


class _RequiredStatusChecks(Value):
    enforcement_level: str = ""
    contexts: tuple[str, ...] = ()
    checks: tuple[RequiredCheck, ...] = ()


class _Protection(Value):
    required_status_checks: _RequiredStatusChecks | None = None


class Branch(Value):
    """A branch with its classic protection. Rulesets are not part of it."""

    protected: bool = False
    protection: _Protection | None = None

    @property
    def checks(self) -> list[RequiredCheck]:
        required = self.protection.required_status_checks if self.protection else None
        if not required or required.enforcement_level == "off":
            return []
        return [*(RequiredCheck(context=context) for context in required.contexts), *required.checks]

    @property
    def contexts(self) -> list[str]:
        return [check.context for check in self.checks]


class _RuleParameters(Value):
    required_status_checks: tuple[RequiredCheck, ...] = ()
    check_response_timeout_minutes: int | None = None


class Rule(Value):
    """One rule of a ruleset that applies to a branch."""

    type: str
    parameters: _RuleParameters | None = None

    @property
    def checks(self) -> list[RequiredCheck]:
        return list(self.parameters.required_status_checks) if self.parameters else []

    @property
    def contexts(self) -> list[str]:
        return [check.context for check in self.checks]

    @property
    def timeout_minutes(self) -> int | None:
        """Returns how long a merge queue waits for a status."""
        return self.parameters.check_response_timeout_minutes if self.parameters else None
