"""The emulator's process. It serves on a socket that it inherits, and lives until its input closes.

The kernel closes that pipe however the parent ends, so even SIGKILL leaves no process behind.
"""

import asyncio
import os
import shutil
import signal
import sys
import threading
import time
import traceback
from contextlib import suppress


def main(listener: int, scratch: str) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        threading.Thread(target=_serve, args=(listener,), daemon=True).start()
        sys.stdin.read()
    finally:
        _end_workers()
        shutil.rmtree(scratch, ignore_errors=True)
        os.killpg(os.getpid(), signal.SIGKILL)


def _serve(listener: int) -> None:
    try:
        from hypercorn.asyncio import serve
        from hypercorn.config import Config

        from .tuning import tuned_app

        config = Config()
        config.bind = [f"fd://{listener}"]
        config.keep_alive_timeout = 3600
        config.loglevel = "WARNING"
        # Given a trigger, hypercorn leaves the signals to the main thread.
        asyncio.run(serve(tuned_app(), config, shutdown_trigger=asyncio.Event().wait))
    except Exception:
        traceback.print_exc()
    finally:
        os.kill(os.getpid(), signal.SIGTERM)


def _end_workers() -> None:
    """Collects them too: in a container, nothing else may reap an orphan."""
    signal.signal(signal.SIGTERM, lambda *_: None)
    deadline = time.monotonic() + 2
    with suppress(ChildProcessError):
        while time.monotonic() < deadline:
            os.killpg(os.getpid(), signal.SIGTERM)
            if os.waitpid(-1, os.WNOHANG) == (0, 0):
                time.sleep(0.01)


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2])
