"""Builds the functions, invokes one in a container, and tells what it did."""

import json
import platform
import shlex
import subprocess
import textwrap
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from ..errors import CannotRun
from ..stack.template import ROOT
from .changes import Changes
from .engine import Engine, Network, relayed
from .sam import SAM, sealed_environment
from .samples import Setting, setting
from .scenes import set_scene
from .stack import FUNCTIONS, IdleStack, idle_stack

ARCHITECTURE = "arm64" if platform.machine() in ("aarch64", "arm64") else "x86_64"
AWS_IMAGE = f"public.ecr.aws/lambda/python:3.13-{ARCHITECTURE}"
#: Relative to the project. It is apart from every environment's build, so that it is never deployed.
_FOLDER = Path(".aws-sam/invoke")


def invoke(function: str, name: str, engine: Engine, image: str) -> None:
    """Invokes the function with this logical id on the sample `name`. Raises `CannotRun` if it fails."""
    (ROOT / _FOLDER).mkdir(parents=True, exist_ok=True)
    print("Starting embedded AWS and the stand-ins for GitHub and Jenkins")
    with (
        setting() as world,
        idle_stack(world) as stack,
        relayed(engine, image, _ports(world, stack)) as network,
        sealed_environment(stack.aws.url) as environment,
    ):
        print("Building with SAM CLI")
        _build(world.config.replace("127.0.0.1", network.address), environment)
        _write_environment(stack, network)
        print(f"\nBefore: {set_scene(name, world, stack)}\n")
        changes = Changes(world, stack)

        response = _sam_local_invoke(
            function, name, image, network, environment | {"DOCKER_HOST": engine.host}
        )
        messages = stack.take_all()
        queued = [f"Queue {queue}: {body}" for queue, body in messages]
        _show(f"What {function} did:", [*_describe(response), *changes.new(), *queued])
        if isinstance(response, dict) and "errorType" in response:
            raise CannotRun(f"{function} failed with {response['errorType']}: {response.get('errorMessage')}")
        stack.deliver(messages)
        _show("What the other functions then did, on embedded AWS:", changes.new())


def _ports(world: Setting, stack: IdleStack) -> list[int]:
    urls = (stack.aws.url, world.github.url, world.jenkins.root_url)
    return [port for url in urls if (port := urlsplit(url).port)]


def _build(config: str, environment: dict[str, str]) -> None:
    path = ROOT / _FOLDER / "bellpull.toml"
    path.write_text(config)
    built = subprocess.run(
        [SAM, "build", "--parallel", "--build-dir", _FOLDER / "build"],
        cwd=ROOT,
        env=environment | {"BELLPULL_BUILD_CONFIG": str(path)},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    if built.returncode:
        raise CannotRun(f"{built.stdout}\n`sam build` failed. The reason is above.")


def _write_environment(stack: IdleStack, network: Network) -> None:
    endpoint = {"AWS_ENDPOINT_URL": f"http://{network.address}:{stack.aws.port}"}
    variables = {function: stack.variables(function) | endpoint for function in FUNCTIONS.values()}
    (ROOT / _FOLDER / "env.json").write_text(json.dumps(variables, indent=2))


def _sam_local_invoke(
    function: str, name: str, image: str, network: Network, environment: dict[str, str]
) -> Any:
    """Returns the function's response. SAM's messages and the function's log go to standard error."""
    arguments = ["local", "invoke", function, "--event", f"events/{name}.json"]
    arguments += ["--template", f"{_FOLDER}/build/template.yaml", "--env-vars", f"{_FOLDER}/env.json"]
    arguments += ["--parameter-overrides", f"Architecture={ARCHITECTURE} DashboardEndpoint=true"]
    # The relay's container has pulled the image already.
    arguments += ["--docker-network", network.name, "--invoke-image", image, "--skip-pull-image"]
    print(f"$ sam {shlex.join(arguments)}", flush=True)
    done = subprocess.run([SAM, *arguments], cwd=ROOT, env=environment, stdout=subprocess.PIPE, text=True)
    if done.returncode:
        raise CannotRun("`sam local invoke` failed. The reason is above.")
    (ROOT / _FOLDER / "response.json").write_text(done.stdout)
    try:
        return json.loads(done.stdout)
    except ValueError:
        # SAM CLI exits with 0 after a time-out too.
        raise CannotRun(f"{function} gave no response. Its log is above.\n{done.stdout}") from None


def _describe(response: Any) -> list[str]:
    if not isinstance(response, dict) or "statusCode" not in response:
        return []
    body = response.get("body", "").strip()
    shown = body if len(body) < 200 else f"with a body that is in {_FOLDER}/response.json"
    return [f"Response: {response['statusCode']} {shown}"]


def _show(heading: str, lines: list[str]) -> None:
    print(f"\n{heading}\n" + textwrap.indent("\n".join(lines or ["Nothing."]), "  "))
