"""The emulator's process. It serves on a socket that it inherits, and lives until its input closes.

The kernel closes that pipe however the parent ends, so even SIGKILL leaves no process behind.
"""

import asyncio
import os
import signal
import sys
import threading
import traceback


def main(listener: int, scratch: str) -> None:
    """Serves on the file descriptor `listener` until standard input closes, and then cleans up."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        threading.Thread(target=_serve, args=(listener,), daemon=True).start()
        sys.stdin.read()
    finally:
        # The emulator's threads cannot be stopped, and would unpack a new worker for each one that is ended.
        # Replacing the program ends all the threads, and keeps the workers as this process's children.
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        os.execv(sys.executable, [sys.executable, "-m", f"{__package__}.cleanup", scratch])


def _serve(listener: int) -> None:
    try:
        from hypercorn.asyncio import serve
        from hypercorn.config import Config

        from .ministack_patches import tuned_app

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


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2])
