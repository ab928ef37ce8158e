"""Refusals, in the shape that GitHub gives them."""

from typing import Any

Json = dict[str, Any]


class Refusal(Exception):
    """An error response. An endpoint raises it, and the server sends it."""

    def __init__(
        self, status: int, message: str, headers: dict[str, str] | None = None, **details: object
    ) -> None:
        super().__init__(message)
        self.status = status
        self.headers = headers or {}
        self.body: Json = {
            "message": message,
            **details,
            "documentation_url": "https://docs.github.com/rest",
            "status": str(status),
        }


def not_found() -> Refusal:
    return Refusal(404, "Not Found")


def not_for_integration() -> Refusal:
    return Refusal(403, "Resource not accessible by integration")


def invalid(resource: str, field: str, problem: str) -> Refusal:
    error = {"resource": resource, "code": "custom", "field": field, "message": f"{field} {problem}"}
    return Refusal(422, "Validation Failed", errors=[error])
