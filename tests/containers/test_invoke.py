"""`make invoke`, typed as the manual says, with the real SAM CLI and real containers."""

import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest

from bellpull_cli.local.samples import NAMES
from bellpull_cli.stack.template import ROOT
from tests.artifacts.building import build
from tests.containers.podman import IMAGE, private_podman

#: For each sample: what the function in the container does, and what follows from that.
OUTCOMES = {
    "parser-comment": ("Response: 202", "build #1 of commit 8f1a911 is running"),
    "parser-review": ('"body":"/bot status"', "has been running for"),
    "parser-push": ('"kind":"push"', "Killed because a new commit was pushed"),
    "parser-check-run": ('"kind":"button"', "build #2 of commit 8f1a911 is running"),
    "parser-check-suite": ('"kind":"button"', "build #2 of commit 8f1a911 is running"),
    "parser-merge-group": ('"kind":"merge-queue"', "build #1 of commit 933f049 is running"),
    "dispatcher-comment": ("build #1 of commit 8f1a911 is running", "[ run ] triggered by Bot"),
    "dispatcher-review": ("Queue reports", "has been running for"),
    "dispatcher-push": ("build #1 of commit 8f1a911 is ABORTED", "Killed because a new commit was pushed"),
    "dispatcher-check-run": ("build #2 of commit 8f1a911 is running", "[PR_Github #2] [ run ] triggered"),
    "dispatcher-check-suite": ("build #2 of commit 8f1a911 is running", "[PR_Github #2] [ run ] triggered"),
    "dispatcher-merge-group": ("build #1 of commit 933f049 is running", "ci/jenkins on 933f049 is pending"),
    "dispatcher-resume": ("build #1 of commit 8f1a911 is running", "[ run ] triggered by Bot"),
    "poller-schedule": ('"body":"/bot run"', "build #1 of commit 8f1a911 is running"),
    "poller-tick": ("Queue details", "ci/jenkins on 8f1a911 is success"),
    "poller-details": ("Queue reports", "**Failed stages**"),
    "reporter-report": ("[ run ] triggered by Bot", "Nothing."),
    "dashboard-repository": ("Response: 200", "Nothing."),
    "dashboard-run": ("Response: 200", "Nothing."),
}
#: A developer's shell. None of this may take effect in SAM CLI or a container.
SHELL = {
    "AWS_ACCESS_KEY_ID": "the-users-key",
    "AWS_SECRET_ACCESS_KEY": "the-users-secret",
    "AWS_SESSION_TOKEN": "the-users-token",
    "AWS_PROFILE": "the-users-profile",
    "HTTP_PROXY": "http://127.0.0.1:9",
    "BELLPULL_PROXY": "http://the-users-proxy.invalid",
}


@pytest.fixture(scope="module")
def podman(tmp_path_factory):
    # Podman's network namespace reaches no package index, so uv's cache is filled first.
    build(tmp_path_factory.mktemp("warm") / "build")
    with private_podman(tmp_path_factory.mktemp("podman")) as podman:
        yield podman
        assert podman.ask("ps", "--all", "--quiet") == ""
        assert podman.ask("network", "ls", "--quiet").split() == ["podman"]


@contextmanager
def started(podman, *arguments):
    with subprocess.Popen(
        [*podman.inside, "make", "invoke", f"IMAGE={IMAGE}", *arguments],
        cwd=ROOT,
        env=os.environ | SHELL | {"DOCKER_HOST": podman.host, "UV_OFFLINE": "1"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    ) as process:
        yield process


def invoke(podman, *arguments):
    with started(podman, *arguments) as process:
        output, _ = process.communicate()
    return process.returncode, output


@pytest.mark.parametrize("name", NAMES)
def test_a_sample_does_something(podman, name):
    status, output = invoke(podman, f"EVENT={name}")
    assert status == 0, output
    assert '"level":"ERROR"' not in output
    _, in_container, afterwards = output.split("\nWhat ")
    assert OUTCOMES[name][0] in in_container
    assert OUTCOMES[name][1] in afterwards
    if name.startswith("dashboard"):
        assert "8f1a911" in json.loads((ROOT / ".aws-sam/invoke/response.json").read_text())["body"]


def test_only_loopback_listens_and_the_container_has_dummy_credentials_until_ctrl_c(podman):
    with started(podman, "EVENT=poller-schedule") as process:
        line = next(line for line in process.stdout if line.startswith("SAM_CONTAINER_ID"))
        variables = podman.ask("inspect", "--format", "{{.Config.Env}}", line.split()[1])
        sockets = subprocess.check_output([*podman.inside, "ss", "--no-header", "-ltun"], text=True)
        os.killpg(process.pid, signal.SIGINT)
        output, _ = process.communicate()
    assert "AWS_SECRET_ACCESS_KEY=test" in variables
    assert "the-users" not in variables
    listening = [line.split()[4].rpartition(":") for line in sockets.splitlines()]
    # Podman itself answers DNS on the private network's bridge.
    assert {address for address, _, port in listening if port != "53"} == {"127.0.0.1"}
    assert "Traceback" not in output
    assert podman.ask("ps", "--all", "--quiet") == ""


def test_a_function_that_fails_on_a_sample_fails_the_command(podman):
    status, output = invoke(podman, "EVENT=events/poller-tick.json", "FUNCTION=Reporter")
    assert status != 0
    assert "Reporter failed with ValidationError" in output


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ([], "No sample was named."),
        (["EVENT=env"], "events/ has no sample named env."),
        (["EVENT=poller-tick", "FUNCTION=Pollen"], "There is no function Pollen."),
        (["EVENT=poller-tick", "IMAGE=localhost/absent"], "No container could be started from localhost/"),
    ],
)
def test_a_wrong_name_is_refused_before_the_build(podman, arguments, complaint):
    status, output = invoke(podman, *arguments)
    assert (status != 0, complaint in output) == (True, True), output
    assert "Building" not in output
    assert "Traceback" not in output


@pytest.mark.parametrize(
    ("client", "has_host", "complaint"),
    [
        (False, True, "Neither `docker` nor `podman` is on the PATH."),
        (True, False, "DOCKER_HOST is not set."),
        (True, True, "absent.sock"),
    ],
)
def test_a_missing_engine_is_named_before_anything_starts(tmp_path, client, has_host, complaint):
    if client:
        (tmp_path / "podman").symlink_to(shutil.which("podman"))
    host = {"DOCKER_HOST": f"unix://{tmp_path}/absent.sock"} if has_host else {}
    done = subprocess.run(
        [sys.executable, "-m", "bellpull_cli.local", "poller-tick"],
        env={"PATH": str(tmp_path), "HOME": str(tmp_path), **host},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stdout) == (1, "")
    assert complaint in done.stderr
    assert "needs Docker or Podman" in done.stderr
