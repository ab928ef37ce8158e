"""The parts of GitHub's answers that only the doctor reads."""

from pydantic import Field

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
    #: Asterisks, if one is set.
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


class _Check(Value):
    context: str


class _Required(Value):
    enforcement_level: str = ""
    contexts: tuple[str, ...] = ()
    checks: tuple[_Check, ...] = ()


class _Protection(Value):
    required_status_checks: _Required | None = None


class Branch(Value):
    protected: bool = False
    protection: _Protection | None = None

    @property
    def contexts(self) -> list[str]:
        required = self.protection.required_status_checks if self.protection else None
        if not required or required.enforcement_level == "off":
            return []
        return [*required.contexts, *(check.context for check in required.checks)]


class _Parameters(Value):
    required_status_checks: tuple[_Check, ...] = ()


class Rule(Value):
    type: str
    parameters: _Parameters | None = None

    @property
    def contexts(self) -> list[str]:
        return [check.context for check in self.parameters.required_status_checks] if self.parameters else []
