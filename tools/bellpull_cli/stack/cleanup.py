"""The last program of the emulator's process. It ends the functions' workers and removes their files."""

import os
import shutil
import signal
import sys
import time
from contextlib import suppress


def main(scratch: str) -> None:
    """Ends the workers, removes the folder `scratch`, and kills the process group with itself in it."""
    _end_workers()
    shutil.rmtree(scratch, ignore_errors=True)
    os.killpg(os.getpid(), signal.SIGKILL)


def _end_workers() -> None:
    """Ends the workers and reaps them, since in a container nothing else may reap an orphaned process."""
    signal.signal(signal.SIGUSR1, signal.SIG_IGN)
    deadline = time.monotonic() + 2
    with suppress(ChildProcessError):
        while time.monotonic() < deadline:
            os.killpg(os.getpid(), signal.SIGUSR1)
            if os.waitpid(-1, os.WNOHANG) == (0, 0):
                time.sleep(0.01)


if __name__ == "__main__":
    main(sys.argv[1])
