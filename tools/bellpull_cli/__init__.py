"""The `bellpull` command line. It is never deployed."""

from bellpull import aliases

aliases.install()
