"""The folder that `serve --state-dir` names: private, used by one `serve` at a time, and checked first."""

import fcntl
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from ..errors import CannotRun
from . import state_file

FILE_NAME = "state.sqlite3"
#: The processes of a `serve` that was just killed take up to two seconds to end.
_LOCK_WAIT_SECONDS = 4


@dataclass(frozen=True)
class StateFolder:
    """A folder that this process has locked, with a sound store in it."""

    file: Path
    #: The file descriptor that holds the lock. The folder stays locked while any process has it open.
    lock: int


def folder_named(name: str) -> Path:
    if not name:
        # An unset shell variable must not stand for the current folder.
        raise CannotRun("--state-dir needs the name of a folder.")
    try:
        return Path(name).expanduser()
    except RuntimeError:
        raise CannotRun(f"--state-dir {name} begins with the home of an unknown user.") from None


@contextmanager
def claimed(folder: Path, wait_seconds: float = _LOCK_WAIT_SECONDS) -> Iterator[StateFolder]:
    """Locks the folder, and creates it and its store if need be. A store that is refused is not touched."""
    folder = folder.absolute()
    # If the store is a link, SQLite keeps its journal beside the target, so that folder is the one to lock.
    file = Path(os.path.realpath(folder / FILE_NAME))
    with ExitStack() as cleanup:
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            lock = os.open(file.parent, os.O_RDONLY)
            cleanup.callback(os.close, lock)
            _take_lock(lock, file.parent, wait_seconds)
            _check_or_create(file, is_linked=(folder / FILE_NAME).is_symlink())
            os.fsync(lock)  # A new store's name must outlast a power cut too.
        except FileExistsError:
            raise CannotRun(f"--state-dir needs a folder, but {folder} is not one.") from None
        except (OSError, sqlite3.Error) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            raise CannotRun(f"Cannot keep state in {folder}: {cause}.") from None
        yield StateFolder(file, lock)


def _take_lock(descriptor: int, folder: Path, wait_seconds: float) -> None:
    deadline = time.monotonic() + wait_seconds
    while True:
        with suppress(BlockingIOError):
            return fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if time.monotonic() >= deadline:
            raise CannotRun(
                f"Another `bellpull serve` is using {folder}. Stop it, or choose another --state-dir."
            )
        time.sleep(0.05)


def _check_or_create(file: Path, is_linked: bool) -> None:
    folder = file.parent
    parts = [part for part in (file, state_file.journal_of(file)) if part.exists()]
    if not all(os.access(path, os.R_OK | os.W_OK) for path in (folder, *parts)):
        raise CannotRun(f"Cannot keep state in {folder}: you may not write to it, or to its files.")
    # A link to a disk that is not mounted, or a journal without its file, is no first start.
    if parts or is_linked:
        _check(file)
        for part in parts:
            part.chmod(0o600)
        return
    # A folder that holds other things, such as a home, is not Bellpull's to change.
    if not any(folder.iterdir()):
        with suppress(PermissionError):  # A container's volume may belong to root.
            folder.chmod(0o700)
    state_file.create(file)


def _check(file: Path) -> None:
    try:
        state_file.check(file)
    except state_file.Newer as version:
        raise CannotRun(
            f"{file} has format {version}, from a newer Bellpull. This one reads format {state_file.FORMAT}."
            " Upgrade Bellpull, or choose another --state-dir. Nothing was changed."
        ) from None
    except state_file.Damaged as cause:
        raise CannotRun(
            f"{file} is damaged, or is not Bellpull's: {cause}."
            " Restore the folder from a backup, or choose another --state-dir. Nothing was changed."
        ) from None
