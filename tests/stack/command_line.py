"""Runs `bellpull` as a user would, in a process of its own."""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

# Settings that would break or misroute the stack if it took any notice of them.
UNHELPFUL = {
    "AWS_PROFILE": "no-such-profile",
    "AWS_ACCESS_KEY_ID": "dummy",
    "AWS_SECRET_ACCESS_KEY": "dummy",
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_REGION": "eu-north-1",
    "AWS_USE_FIPS_ENDPOINT": "true",
}


def eventually(probe: Callable[[], object], seconds: float = 60):
    """Returns the first true result of `probe`."""
    deadline = time.monotonic() + seconds
    while not (result := probe()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return result


def processes() -> dict[int, int]:
    """Returns the parent of each live process."""
    table = subprocess.check_output(["ps", "-A", "-o", "pid=,ppid=,stat="], text=True)
    rows = (line.split() for line in table.splitlines())
    return {int(pid): int(parent) for pid, parent, state in rows if not state.startswith("Z")}


@dataclass
class Running:
    process: subprocess.Popen
    folder: Path
    #: Whether the end of the output is printed afterwards. pytest shows it only if the test failed.
    show_output: bool = True

    @property
    def output(self) -> str:
        return (self.folder / "output").read_text()

    def prints(self, pattern: str) -> re.Match:
        def probe():
            ended = self.process.poll() is not None
            found = re.search(pattern, self.output)
            assert found or not ended, self.output
            return found

        return eventually(probe)

    def descendants(self) -> set[int]:
        parents, family = processes(), {self.process.pid}
        while children := {pid for pid, parent in parents.items() if parent in family} - family:
            family |= children
        return family - {self.process.pid}

    def temporary_files(self) -> list[Path]:
        return list((self.folder / "tmp").iterdir())


@contextmanager
def bellpull(*arguments: object, **variables: str) -> Iterator[Running]:
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("BELLPULL_")}
    with tempfile.TemporaryDirectory() as name, (Path(name) / "output").open("w") as output:
        folder = Path(name)
        inherited.setdefault("XDG_STATE_HOME", str(folder / "state"))
        (folder / "tmp").mkdir()
        process = subprocess.Popen(
            [Path(sys.executable).with_name("bellpull"), *map(str, arguments)],
            cwd=folder,
            env=inherited | UNHELPFUL | {"TMPDIR": str(folder / "tmp")} | variables,
            stdout=output,
            stderr=subprocess.STDOUT,
        )
        running = Running(process, folder)
        try:
            yield running
        finally:
            process.terminate()
            process.wait(90)
            if running.show_output:
                print(running.output[-20_000:])
