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
from . import private


@contextmanager
def announced(port: int, emulator_port: int) -> Iterator[None]:
    path = private.folder() / f"serve-{port}"
    # Locked before it gets its name, or another `serve` could clear it away as stale.
    draft = path.with_name(f"starting-{os.getpid()}")
    with private.create(draft) as file:
        for other in _files():
            if _emulator_of(other) is None:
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
    if emulator_port := _emulator_of(private.folder() / f"serve-{port}"):
        return f"http://127.0.0.1:{emulator_port}"
    ports = [path.name.removeprefix("serve-") for path in _files() if _emulator_of(path)]
    advice = f"There is one on {', '.join(ports)}." if ports else "Start one, and wait until it is ready."
    raise CannotRun(f"No `bellpull serve` of yours is running on port {port}. {advice}")


def _files() -> list[Path]:
    return sorted(private.folder().glob("serve-*"))


def _emulator_of(path: Path) -> int | None:
    with suppress(OSError, ValueError), path.open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return int(file.read())
    return None
