"""A stand-in GitHub: Python methods play the people, and a WSGI application serves the bot."""

from .checks import CheckRun, Status
from .deliveries import Delivery
from .issues import Comment, Issue
from .pulls import MergeGroup, Pull
from .reactions import Reaction
from .repos import Repo
from .reviews import Review
from .service import GitHub

__all__ = [
    "CheckRun",
    "Comment",
    "Delivery",
    "GitHub",
    "Issue",
    "MergeGroup",
    "Pull",
    "Reaction",
    "Repo",
    "Review",
    "Status",
]
