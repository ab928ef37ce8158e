"""Which comments Bellpull listens to. The dispatcher and the search for lost webhooks must agree on it."""

from bellpull.commands.errors import CommandError
from bellpull.commands.grammar import Command, Grammar
from bellpull.commands.parse import parse
from bellpull.config import Repo
from bellpull.markers import is_marked
from bellpull.messages import Commented


def command_in(
    comment: Commented, repo: Repo, grammar: Grammar | None = None
) -> Command | CommandError | None:
    """Returns the comment's command, or the mistake in it, or None if the comment is not for Bellpull."""
    # Bellpull's own comments carry a hidden marker, and may quote commands.
    if not comment.actor or is_marked(comment.body):
        return None
    if comment.by_bot and not repo.lists_bot(comment.actor):
        return None
    try:
        return parse(comment.body, grammar or repo.grammar)
    except CommandError as error:
        return error
