"""Makes other people's text safe for a terminal."""

import unicodedata

#: Controls, invisible formatting (which can reverse a line), half surrogates and line separators.
_UNSAFE = ("Cc", "Cf", "Cs", "Zl", "Zp")


def inert(text: str) -> str:
    """One line, with whatever could move the cursor or hide text spelt out, as in `\\x1b`."""
    return "".join(ascii(char)[1:-1] if unicodedata.category(char) in _UNSAFE else char for char in text)
