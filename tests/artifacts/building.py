"""Builds with the real SAM CLI, and runs what it built under AWS's Runtime Interface Emulator.

artifacts = build(folder, config_file)
with running(artifacts, "Parser", variables) as parser:
    parser.invoke(event)
"""

import http.client
import json
import os
import platform
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from bellpull_cli.local.sam import SAM, sealed_environment
from bellpull_cli.stack.template import ROOT, resources, template

TOOLS = ROOT / ".tools"
PROCESSOR = platform.machine()


@cache
def python() -> str:
    """Lambda's version. Installs the other tools too, if they are missing."""
    subprocess.run(["make", "--silent", ".tools/.artifacts"], cwd=ROOT, check=True)
    return subprocess.check_output(["sh", "layers/find-python"], cwd=ROOT, text=True).strip()


def sam(*arguments: object, cwd: Path = ROOT, **variables: str) -> subprocess.CompletedProcess[str]:
    """Cut off from the user's AWS account. Both of its streams are in `stdout`."""
    chosen = {"BELLPULL_BUILD_PYTHON": python()}
    with sealed_environment(f"http://127.0.0.1:{_free_ports(1)[0]}") as environment:
        return subprocess.run(
            [SAM, *map(str, arguments)],
            cwd=cwd,
            env=environment | chosen | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=600,
        )


def build(folder: Path, config: Path | None = None) -> Path:
    """Replaces `folder` with the artifacts, one folder for each logical id."""
    chosen = {"BELLPULL_BUILD_CONFIG": str(config.resolve())} if config else {}
    folder = folder.resolve()
    built = sam("build", "--parallel", "--build-dir", folder, **chosen)
    assert built.returncode == 0, built.stdout
    return folder


@dataclass(frozen=True)
class Function:
    port: int
    output: Path

    @property
    def log(self) -> str:
        return self.output.read_text()

    def invoke(self, event: object) -> Any:
        """The first call is a cold start: the emulator starts Python only then."""
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=90)) as connection:
            connection.request("POST", "/2015-03-31/functions/function/invocations", json.dumps(event))
            response = connection.getresponse()
            body = response.read()
        assert response.status == 200, self.log
        assert b'"errorType"' not in body, self.log
        return json.loads(body)


@contextmanager
def running(artifacts: Path, logical_id: str, variables: Mapping[str, str]) -> Iterator[Function]:
    """It can import only its own artifact, the layers, the runtime's client and the standard library.

    `variables` are the emulated AWS's and the stack's. It gets only those of the stack's that it does on AWS.
    """
    interpreter = python()
    shared = template()["Globals"]["Function"]
    own = resources(template(), "AWS::Serverless::Function")[logical_id]
    declared = shared["Environment"]["Variables"] | own["Environment"]["Variables"]
    layers = [artifacts / layer["Ref"] / "python" for layer in shared["Layers"] + own.get("Layers", [])]
    environment = {
        **{name: value for name, value in variables.items() if name in declared or "BELLPULL" not in name},
        "PYTHONPATH": os.pathsep.join(map(str, [*layers, TOOLS / "runtime"])),
        "PYTHONDONTWRITEBYTECODE": "1",  # Lambda's folders are read-only.
        "AWS_LAMBDA_FUNCTION_TIMEOUT": str(own.get("Timeout", shared["Timeout"])),
    }
    name = f"aws-lambda-rie-{'arm64' if PROCESSOR == 'aarch64' else PROCESSOR}"
    (emulator,) = TOOLS.glob(f"sam/lib/*/site-packages/samcli/local/rapid/{name}")
    port, runtime_port = _free_ports(2)
    # Without both addresses it listens on every interface.
    command = [str(emulator), "--runtime-interface-emulator-address", f"127.0.0.1:{port}"]
    command += ["--runtime-api-address", f"127.0.0.1:{runtime_port}"]
    command += [interpreter, "-S", "-m", "awslambdaric", own["Handler"]]
    with tempfile.NamedTemporaryFile() as output:
        process = subprocess.Popen(
            command, cwd=artifacts / logical_id, env=environment, stdout=output, stderr=subprocess.STDOUT
        )
        function = Function(port, Path(output.name))
        try:
            _await_listening(function, process)
            yield function
        finally:
            process.send_signal(signal.SIGTERM)  # It ends its runtime first.
            with suppress(subprocess.TimeoutExpired):
                process.wait(10)
            process.kill()
            process.wait()


def _free_ports(count: int) -> list[int]:
    probes = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [probe.getsockname()[1] for probe in probes]
    for probe in probes:
        probe.close()
    return ports


def _await_listening(function: Function, process: subprocess.Popen[bytes]) -> None:
    deadline = time.monotonic() + 30
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", function.port)):
            return
        time.sleep(0.01)
    raise AssertionError(f"The Runtime Interface Emulator did not start:\n{function.log}")
