"""The GitHub client. It returns typed values, and raises the errors of `bellpull.http` or their subclasses.

A call goes from `repository`, which knows the endpoints, through `api` and `auth` to `transport`.
"""

from bellpull.github.api import GitHub
from bellpull.github.errors import (
    ContentLimited,
    NewTokenRefused,
    PermanentlyRejected,
    RateLimited,
    UnknownCommit,
)
from bellpull.github.repository import Repository

__all__ = [
    "ContentLimited",
    "GitHub",
    "NewTokenRefused",
    "PermanentlyRejected",
    "RateLimited",
    "Repository",
    "UnknownCommit",
]
