"""Runs the poller in a process of its own, so that its time and memory are not the stand-ins' too."""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from bellpull_cli.stack.emulator import emulator
from bellpull_cli.stack.template import template
from tests.support.network import Loopback
from tests.support.world import World

FUNCTIONS = Path(__file__).parents[2] / "functions"
MEMORY_MB, TIMEOUT = (template()["Globals"]["Function"][key] for key in ("MemorySize", "Timeout"))

_SCRIPT = """
import json, re, sys, time
from poller.handler import handle
times = []
for body in sys.argv[1:]:
    began, busy = time.perf_counter(), time.process_time()
    handle({"Records": [{"body": body}]}, None)
    times.append([time.perf_counter() - began, time.process_time() - busy])
peak = int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1024
print(json.dumps([times, peak]), file=sys.stderr)
"""


@contextmanager
def loopback_world():
    with emulator() as aws, Loopback(aws) as network:
        world = World(network)
        world.aws_environment = aws.environment
        yield world


def poller_apart(world, *messages):
    """Each message's elapsed and processor seconds, and the peak memory in MB. Linux only."""
    with tempfile.TemporaryDirectory() as layer:
        package = Path(layer, "bellpull_config")
        package.mkdir()
        (package / "__init__.py").touch()
        (package / "bellpull.toml").write_text(world.config_text)
        environment = world.aws_environment | world.environment
        environment["PYTHONPATH"] = os.pathsep.join([layer, str(FUNCTIONS)])
        command = [sys.executable, "-c", _SCRIPT, *(message.model_dump_json() for message in messages)]
        ran = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    assert '"level":"ERROR"' not in ran.stdout, ran.stdout
    return json.loads(ran.stderr.splitlines()[-1])
