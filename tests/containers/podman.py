"""A Podman of the tests' own: its settings, storage, socket, network namespace and image.

It needs no registry and no systemd, and runs inside a container too. The machine's own engine is never used.
"""

import os
import re
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.artifacts.building import TOOLS, python
from tests.interop.tools import program

IMAGE = "localhost/bellpull-runtime:3.13"
_SETTINGS = """
[containers]
default_ulimits = []
default_sysctls = []
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "none"
tmp_dir = "{folder}/tmp"
[network]
network_config_dir = "{folder}/networks"
"""
_STORAGE = """
[storage]
driver = "overlay"
graphroot = "{folder}/storage"
runroot = "{folder}/run"
"""
_BOOTSTRAP = """#!/bin/sh
export PYTHONPATH=/opt/python:/var/runtime
exec python3 -m awslambdaric "$AWS_LAMBDA_FUNCTION_HANDLER"
"""


@dataclass(frozen=True)
class Podman:
    host: str
    pid: int

    @property
    def inside(self) -> list[str]:
        """The start of a command line that runs in Podman's network namespace."""
        return ["nsenter", f"--net=/proc/{self.pid}/ns/net"]

    def ask(self, *arguments: str) -> str:
        return subprocess.check_output(["podman", "--url", self.host, *arguments], text=True)


@contextmanager
def private_podman(folder: Path) -> Iterator[Podman]:
    assert os.geteuid() == 0, "These tests need root, to make a network namespace."
    for name in ("podman", "runc", "iptables", "ip"):
        program(name, "Install Debian's podman, runc, iptables and iproute2.")
    (folder / "containers.conf").write_text(_SETTINGS.format(folder=folder))
    (folder / "storage.conf").write_text(_STORAGE.format(folder=folder))
    environment = {
        "PATH": os.environ["PATH"],
        "HOME": str(folder),
        "CONTAINERS_CONF": str(folder / "containers.conf"),
        "CONTAINERS_STORAGE_CONF": str(folder / "storage.conf"),
        "BUILDAH_ISOLATION": "chroot",
    }
    socket = folder / "podman.sock"
    serve = f"ip link set lo up && exec podman system service --time 0 unix://{socket}"
    with subprocess.Popen(["unshare", "--net", "--mount", "sh", "-c", serve], env=environment) as service:
        podman = Podman(f"unix://{socket}", service.pid)
        try:
            while not socket.exists():
                assert service.poll() is None, "Podman did not start."
                time.sleep(0.1)
            podman.ask("import", "--change", "ENV PATH=/var/lang/bin:/bin", str(_runtime(folder)), IMAGE)
            yield podman
            podman.ask("rm", "--all", "--force")
        finally:
            service.terminate()
    shutil.rmtree(folder / "storage")


def _runtime(folder: Path) -> Path:
    """Returns an archive of what SAM CLI needs of AWS's image: Python, its runtime client and a few tools."""
    root = folder / "image"
    prefix = Path(python()).resolve().parents[1]
    unused = shutil.ignore_patterns("site-packages", "test", "config-*", "idlelib", "*.opt-?.pyc")
    shutil.copytree(prefix / "lib/python3.13", root / "var/lang/lib/python3.13", ignore=unused)
    shutil.copytree(TOOLS / "runtime", root / "var/runtime")
    (root / "var/runtime/bootstrap").write_text(_BOOTSTRAP)
    (root / "var/runtime/bootstrap").chmod(0o755)
    for empty in ("tmp", "opt", "etc"):
        (root / empty).mkdir()

    programs = {f"bin/{name}": shutil.which(name) for name in ("sh", "cp", "mv", "rm", "chmod", "mkdir")}
    programs["var/lang/bin/python3"] = python()
    linked = subprocess.run(["ldd", *programs.values(), *root.rglob("*.so")], capture_output=True, text=True)
    libraries = {path[1:]: path for path in re.findall(r"(/\S+) \(0x", linked.stdout)}
    # Wheels may also need the rest of glibc.
    glibc = next(Path(path).parent for path in libraries.values() if path.endswith("/libc.so.6"))
    libraries |= {f"lib/{name}": glibc / name for name in ("libdl.so.2", "librt.so.1", "libutil.so.1")}
    for path, source in (programs | libraries).items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, root / path)
    return Path(shutil.make_archive(str(root), "tar", root))
