"""Files that only this user can read."""

import os
from pathlib import Path
from typing import TextIO


def folder() -> Path:
    """Returns the folder for such files. It outlasts a reboot, as it may hold an App's only key."""
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state") / "bellpull"


def create(path: Path) -> TextIO:
    """Opens a new file in place of any old one. No other user can read it, even for a moment."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    return os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w", encoding="utf-8")
