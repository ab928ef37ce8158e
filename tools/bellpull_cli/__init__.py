"""The `bellpull` command line. Never deployed."""
