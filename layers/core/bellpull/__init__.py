"""What the functions and the command line share. docs/architecture.md has a map of these packages."""

from bellpull import aliases

aliases.install()
