"""Other people's programs and data, installed under `.tools/` on first use."""

import fcntl
import hashlib
import json
import shutil
import subprocess
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

ROOT = Path(__file__).parents[2]
TOOLS = ROOT / ".tools"
GITEA_VERSION = "1.25.5"


@dataclass(frozen=True)
class NpmFile:
    """One JSON file of a package. Unpacked whole, GitHub's description would take 400 MB."""

    package: str
    path: str
    sha256: str

    def read(self) -> Any:
        target = TOOLS / f"{self.package.strip('@').replace('/', '-').replace('@', '-')}.json"
        with _installing(target):
            if not target.exists() or not self._is(target.read_bytes()):
                content = self._download()
                if not self._is(content):
                    pytest.fail(f"{self.path} of {self.package} is not the pinned file.", pytrace=False)
                target.write_bytes(content)
        return json.loads(target.read_bytes())

    def _is(self, content: bytes) -> bool:
        return hashlib.sha256(content).hexdigest() == self.sha256

    def _download(self) -> bytes:
        npm = program("npm", f"It fetches {self.package}. Install Node.js.")
        with tempfile.TemporaryDirectory() as folder:
            _run(npm, "pack", "--ignore-scripts", "--loglevel=error", self.package, cwd=folder)
            [archive] = Path(folder).glob("*.tgz")
            with tarfile.open(archive, "r|gz") as members:
                wanted = next(one for one in members if one.name == f"package/{self.path}")
                content = members.extractfile(wanted)
                assert content
                return content.read()


OPENAPI = NpmFile(
    "@octokit/openapi@24.0.0",
    "generated/api.github.com.json",
    "711f6171fc1095c572ee485dfaffd85888b890e19648dba786ebb7dc2fd157c2",
)
WEBHOOK_EXAMPLES = NpmFile(
    "@octokit/webhooks-examples@7.6.1",
    "api.github.com/index.json",
    "09d8f0c617876ae9dad22e26fea5510bfcaad50ee7e602659f6db25b87b25815",
)


def gitea() -> Path:
    if found := shutil.which("gitea"):
        return Path(found)
    prefix = TOOLS / f"gitea-{GITEA_VERSION}"
    # An environment cannot be moved into place, so a mark tells a whole one from an interrupted one.
    whole = prefix / ".installed"
    with _installing(prefix):
        if not whole.exists():
            micromamba = program("micromamba", "It fetches Gitea. Install it, or put `gitea` on the PATH.")
            shutil.rmtree(prefix, ignore_errors=True)
            channel = ("--override-channels", "--channel", "conda-forge")
            _run(micromamba, "create", "--yes", "--prefix", str(prefix), *channel, f"gitea={GITEA_VERSION}")
            whole.touch()
    return prefix / "bin" / "gitea"


def program(name: str, advice: str) -> str:
    """A failure and not a skip, or a CI machine that lacked it would pass."""
    return shutil.which(name) or pytest.fail(f"`{name}` is not on the PATH. {advice}", pytrace=False)


@contextmanager
def _installing(target: Path) -> Iterator[None]:
    """Several test processes may want the same thing at once."""
    TOOLS.mkdir(exist_ok=True)
    with target.with_name(f"{target.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _run(*command: str, cwd: str | None = None) -> None:
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=300)
    if done.returncode:
        pytest.fail(f"`{' '.join(command)}` failed:\n{done.stdout}{done.stderr}", pytrace=False)
