"""The first release, from Git, in a process of its own, since its packages have the same names as today's."""

import io
import json
import subprocess
import sys
import tarfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.interop.tools import ROOT

COMMIT = "28c4cbf8acc69b96a88ffad2a0cc4c7235e7e746"


def unpack(folder):
    """Skips the test if this copy of the project lacks the commit."""
    if subprocess.run(["git", "cat-file", "-e", COMMIT], cwd=ROOT, capture_output=True).returncode:
        pytest.skip(f"The first release, commit {COMMIT[:7]}, is not here. Run `git fetch --unshallow`.")
    archive = subprocess.check_output(["git", "archive", COMMIT], cwd=ROOT)
    with tarfile.open(fileobj=io.BytesIO(archive)) as members:
        members.extractall(folder, filter="data")
    return folder


@contextmanager
def running(folder, variables):
    """Yields a function that calls one of `first_release_host.py` by name, and returns its result."""
    path = ":".join(str(folder / part) for part in ("functions", "layers/core", "tools"))
    with subprocess.Popen(
        [sys.executable, "-P", Path(__file__).with_name("first_release_host.py")],
        cwd=folder,
        env=variables | {"PYTHONPATH": path},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:

        def call(name, *arguments):
            print(json.dumps([name, arguments]), file=process.stdin, flush=True)
            answer = process.stdout.readline()
            assert answer, "The first release failed. Its traceback is in the captured stderr."
            return json.loads(answer)

        yield call
