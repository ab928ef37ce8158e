"""What the operator asked `setup` for."""

from collections.abc import Collection
from dataclasses import dataclass, field

from ..errors import CannotRun


@dataclass(frozen=True)
class SetupOptions:
    """The options of `bellpull setup`. Each field is named after its option."""

    org: str | None
    personal: bool
    browser: bool
    token: bool
    app_id: int | None
    app_key: str | None = field(repr=False)
    replace_github: bool
    replace_jenkins: tuple[str, ...]
    replace_sign_in: bool = False

    def check(self, servers: Collection[str]) -> None:
        """Raises `CannotRun` if the options contradict each other, or name an unknown Jenkins server."""
        if (self.app_id is None) != (self.app_key is None):
            raise CannotRun("--app-id and --app-key go together.")
        ways_to_sign_in = [option for option in (self.org, self.personal, self.token, self.app_key) if option]
        if len(ways_to_sign_in) > 1:
            raise CannotRun("Choose one of --org, --personal, --token and --app-id.")
        if unknown := [name for name in self.replace_jenkins if name not in servers]:
            raise CannotRun(f"There is no Jenkins server {unknown[0]}. Choose from {', '.join(servers)}.")
