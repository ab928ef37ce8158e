"""Files that only this user can read."""

import os
from pathlib import Path
from typing import TextIO


def folder() -> Path:
    """It outlasts a reboot, since it may hold the only copy of an App's key."""
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state") / "bellpull"


def create(path: Path) -> TextIO:
    """Private from its first byte."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    return os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w", encoding="utf-8")
