"""Moves every unfinished record forward, reads finished builds, and finds what webhooks missed."""
