"""Keeps a new App's key on disk until the stack has it. GitHub hands it out only once."""

import json
import os
from hashlib import sha256

from ..errors import CannotRun
from ..operating import private_files
from ..operating.stack import Stack


class PendingAppKey:
    """The private file that holds one stack's new App key."""

    def __init__(self, stack: Stack) -> None:
        # The id without its last part is the account, region and name, which outlast a redeployment.
        stack_identity = str(stack.description["StackId"]).rpartition("/")[0]
        self.path = (
            private_files.folder()
            / f"app-{stack.name}-{sha256(stack_identity.encode()).hexdigest()[:8]}.json"
        )

    def check_writable(self) -> None:
        try:
            self.write({})
        except OSError as error:
            raise CannotRun(
                f"{self.path} cannot be written ({error.strerror}), and the App's key needs a safe place."
                " Set XDG_STATE_HOME to a writable folder."
            ) from None
        self.discard()

    def write(self, secret: dict[str, str]) -> None:
        with private_files.create(self.path) as file:
            json.dump(secret, file)
            file.flush()
            os.fsync(file.fileno())

    def read(self) -> dict[str, str] | None:
        """Returns the GitHub secret that an interrupted `setup` left behind, or None."""
        try:
            return dict(json.loads(self.path.read_text(encoding="utf-8"))) or None
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (OSError, ValueError, TypeError):
            raise CannotRun(
                f"{self.path} should hold an App's key, but is unreadable. Move it away."
            ) from None

    def discard(self) -> None:
        self.path.unlink(missing_ok=True)
