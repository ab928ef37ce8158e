"""The commands that read or change a deployed stack or a running `serve`, and how they reach it."""
