"""Looks at a deployed stack or a running `serve`, and acts on it."""
