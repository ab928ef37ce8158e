"""The reply to a command in a review of some other commit than the head."""

from bellpull.replies.markup import block, paragraphs


def head_not_reviewed(reviewed: str | None, head: str, paste: str) -> str:
    """`reviewed` is None if GitHub no longer has that commit. `paste` is the command, pinned to the head."""
    commit = f"`{reviewed[:7]}`" if reviewed else "a commit that is gone"
    reason = f"Your review is of {commit}, but the head is `{head[:7]}`."
    return paragraphs(f"🚫 {reason} If you have looked at the head, comment:", block(paste))
