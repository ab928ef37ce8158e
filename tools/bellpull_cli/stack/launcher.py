"""The emulator's process. It serves on a socket that it inherits, and lives until its input closes.

The kernel closes that pipe however the parent ends, so even SIGKILL leaves no process behind.
"""

import asyncio
import os
import signal
import sys
import threading
import traceback
from pathlib import Path


def main(listener: int, scratch: str, state_file: str | None = None) -> None:
    """Serves on the file descriptor `listener` until standard input closes, and then cleans up."""
    # A supervisor may send SIGTERM to every process, but the parent needs this one and its workers for a
    # clean stop. So they all ignore it, and SIGUSR1 is what ends them.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    signal.signal(signal.SIGUSR1, lambda *_: sys.exit())
    try:
        threading.Thread(target=_serve, args=(listener, state_file), daemon=True).start()
        sys.stdin.read()
    finally:
        # The emulator's threads cannot be stopped, and would unpack a new worker for each one that is ended.
        # Replacing the program ends all the threads, and keeps the workers as this process's children.
        signal.signal(signal.SIGUSR1, signal.SIG_IGN)
        os.execv(sys.executable, [sys.executable, "-m", f"{__package__}.cleanup", scratch])


def _stop() -> None:
    """Makes the main thread end the process."""
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGUSR1)


def _serve(listener: int, state_file: str | None) -> None:
    try:
        from hypercorn.asyncio import serve
        from hypercorn.config import Config

        from .journal import Journal
        from .ministack_patches import tuned_app

        app = tuned_app(Journal(Path(state_file), _stop) if state_file else None)
        config = Config()
        config.bind = [f"fd://{listener}"]
        # It holds a connection for this long even after the client has gone.
        config.keep_alive_timeout = 300
        config.loglevel = "WARNING"
        # Given a trigger, hypercorn leaves the signals to the main thread.
        asyncio.run(serve(app, config, shutdown_trigger=asyncio.Event().wait))
    except Exception:
        traceback.print_exc()
    finally:
        _stop()


if __name__ == "__main__":
    main(int(sys.argv[1]), *sys.argv[2:])
