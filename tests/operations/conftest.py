import os
import time
import webbrowser

import pytest

from bellpull_cli.setup import rotation
from tests.operations.terminal import Operator


@pytest.fixture(autouse=True)
def sealed(monkeypatch, tmp_path):
    """No test sees the developer's AWS account, browser or files, or any address but loopback."""
    for name in [name for name in os.environ if name.startswith(("AWS_", "BELLPULL_"))]:
        monkeypatch.delenv(name)
    for name, value in {
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "BOTO_CONFIG": os.devnull,
        "NO_PROXY": "*",
        "no_proxy": "*",
        "XDG_STATE_HOME": str(tmp_path / "state"),
    }.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(webbrowser, "open", lambda url: False)
    monkeypatch.setattr(rotation, "SETTLE_SECONDS", 0)


@pytest.fixture(autouse=True)
def loopback_endpoint(sealed, network, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", network.backstage["sqs"].meta.endpoint_url)


@pytest.fixture
def operator(world, monkeypatch, tmp_path):
    # The commands sign and count days by the real clock.
    world.clock.now = world.next_minute = float(int(time.time()))
    return Operator(world, monkeypatch, tmp_path)
