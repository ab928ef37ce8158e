"""How commands find a running `serve`: a private file that names its emulator's loopback port.

The port that takes webhooks may be tunnelled to the internet, so it has no administrative route.
`serve` holds a lock on the file. The kernel drops that however the process ends, so a file that a
killed `serve` left behind never leads to whatever has the port now.
"""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..errors import CannotRun
from . import private_files


@contextmanager
def announced(port: int, emulator_port: int) -> Iterator[None]:
    """Lets `--serve PORT` find this process while the block runs, and deletes stale files."""
    path = private_files.folder() / f"serve-{port}"
    # The file is locked before it gets its name, or another `serve` could delete it as stale.
    draft = path.with_name(f"starting-{os.getpid()}")
    with private_files.create(draft) as file:
        for other in _port_files():
            if _live_emulator_port(other) is None:
                other.unlink(missing_ok=True)
        fcntl.flock(file, fcntl.LOCK_EX)
        file.write(str(emulator_port))
        file.flush()
        draft.replace(path)
        try:
            yield
        finally:
            path.unlink(missing_ok=True)


def endpoint(port: int) -> str:
    """Returns the address of the emulator behind the `serve` that takes webhooks on this port."""
    if emulator_port := _live_emulator_port(private_files.folder() / f"serve-{port}"):
        return f"http://127.0.0.1:{emulator_port}"
    ports = [path.name.removeprefix("serve-") for path in _port_files() if _live_emulator_port(path)]
    advice = f"There is one on {', '.join(ports)}." if ports else "Start one, and wait until it is ready."
    raise CannotRun(f"No `bellpull serve` of yours is running on port {port}. {advice}")


def _port_files() -> list[Path]:
    return sorted(private_files.folder().glob("serve-*"))


def _live_emulator_port(path: Path) -> int | None:
    """Returns the port that the file names, or None if no running `serve` holds its lock."""
    with suppress(OSError, ValueError), path.open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return int(file.read())
    return None
