"""Reactions to comments and reviews."""

from dataclasses import dataclass

from .world import World

#: This maps each reaction's name in GraphQL to its name in REST.
CONTENTS = {
    "THUMBS_UP": "+1",
    "THUMBS_DOWN": "-1",
    "LAUGH": "laugh",
    "CONFUSED": "confused",
    "HEART": "heart",
    "HOORAY": "hooray",
    "ROCKET": "rocket",
    "EYES": "eyes",
}


@dataclass(frozen=True)
class Reaction:
    id: int
    author: str
    #: This is REST's name for it, such as `eyes`.
    content: str
    created_at: int


def add_reaction(world: World, reactions: list[Reaction], login: str, content: str) -> Reaction:
    """Returns the user's reaction of this kind, which is added unless it is there. No webhook tells of it."""
    for reaction in reactions:
        if reaction.author == login and reaction.content == content:
            return reaction
    reactions.append(Reaction(world.next_id(), login, content, world.now()))
    return reactions[-1]
