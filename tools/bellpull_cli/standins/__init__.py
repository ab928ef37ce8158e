"""Stateful stand-ins for GitHub and Jenkins, as awkward as the real services."""
