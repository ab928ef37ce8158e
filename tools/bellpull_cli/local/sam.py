"""Runs SAM CLI where it cannot find the user's AWS account."""

import json
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..stack.emulator import REGION
from ..stack.template import ROOT

SAM = ROOT / ".tools/sam/bin/sam"


@contextmanager
def sealed_environment(endpoint: str) -> Iterator[dict[str, str]]:
    """Yields the variables for SAM CLI, which hands a container whatever credentials it finds.

    Its own calls to AWS go to `endpoint`: even `sam local invoke` asks for the account's id. It lets the
    shell override a function's variables, so Bellpull's own are left out.
    """
    inherited = {
        name: value
        for name, value in os.environ.items()
        if name == "BELLPULL_BUILD_PYTHON" or not name.startswith(("AWS_", "BELLPULL_"))
    }
    not_proxied = (os.environ.get("no_proxy") or os.environ.get("NO_PROXY"), "localhost", "127.0.0.1")
    with tempfile.TemporaryDirectory() as home:
        # Otherwise it asks the network whether there is a newer version.
        Path(home, "metadata.json").write_text(json.dumps({"lastVersionCheck": time.time()}))
        yield inherited | {
            "PATH": f"{ROOT / '.venv/bin'}{os.pathsep}{os.environ['PATH']}",  # For uv.
            # SAM CLI calls the container and AWS on loopback. The build may still need the user's proxy.
            **dict.fromkeys(("NO_PROXY", "no_proxy"), ",".join(filter(None, not_proxied))),
            "SAM_CLI_TELEMETRY": "0",
            "__SAM_CLI_APP_DIR": home,
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": "test",
            "AWS_DEFAULT_REGION": REGION,
            "AWS_ENDPOINT_URL": endpoint,
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            # The user's settings for Docker could give the container a proxy, which cannot reach the relay.
            "DOCKER_CONFIG": home,
            # A caller that needs a container engine names it.
            "DOCKER_HOST": f"unix://{home}/no-docker",
        }
