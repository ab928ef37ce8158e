"""The HTTP side. Each module of endpoints ends with its table of routes."""
