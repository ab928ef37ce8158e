"""Makes other people's text safe for a terminal."""

import unicodedata

#: Unicode's controls, invisible formatting (which can reverse a line), half surrogates and line separators.
_UNSAFE_CATEGORIES = ("Cc", "Cf", "Cs", "Zl", "Zp")


def escape_controls(text: str) -> str:
    """Returns one line, with whatever could move the cursor or hide text spelt out, as in `\\x1b`."""
    return "".join(
        ascii(char)[1:-1] if unicodedata.category(char) in _UNSAFE_CATEGORIES else char for char in text
    )
