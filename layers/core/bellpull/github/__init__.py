"""The GitHub client: typed values out, and the errors of `bellpull.http`."""

from bellpull.github.api import (
    ContentLimited,
    GitHub,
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
