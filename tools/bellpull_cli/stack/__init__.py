"""Embedded AWS: `template.yaml` on the ministack emulator, with no Docker and no account."""
