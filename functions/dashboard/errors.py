"""The ways in which a visitor is turned away."""


class Refusal(Exception):
    """Its text is shown to the visitor, with this HTTP status."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class NotFound(Refusal):
    """What may not be seen gets the same answer as what does not exist."""

    def __init__(self) -> None:
        super().__init__(404, "There is no such page, or you may not see it.")


class SignInNeeded(Refusal):
    def __init__(self) -> None:
        super().__init__(401, "Sign in with GitHub first.")
