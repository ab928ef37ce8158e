"""Everything that the bot says, and the escaping that keeps other people's text as text. It does no I/O."""
