"""The GitHub client: typed values out, and the errors of `bellpull.http`."""

from bellpull.github.api import GitHub, Hopeless, RateLimited
from bellpull.github.repository import Repository

__all__ = ["GitHub", "Hopeless", "RateLimited", "Repository"]
