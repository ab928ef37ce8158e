"""Typed read models: what the command line and the dashboard show of the records. Nothing here writes."""
