"""Finding the stack, and what is said when that fails."""

import hashlib
import json
import os
import subprocess
import sys
import uuid

import boto3
import pytest

from bellpull_cli.errors import CannotRun
from bellpull_cli.operating import private_files, serve_discovery
from tests.operations.terminal import bellpull


def complaint(*arguments):
    result = bellpull("runs", *arguments, status=1)
    assert result.stdout == ""
    return result.stderr


def test_no_credentials(monkeypatch):
    # With every other source sealed off, and the endpoint still on loopback.
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    assert os.environ["AWS_EC2_METADATA_DISABLED"] == "true"
    assert "No AWS credentials were found" in complaint()
    findings = json.loads(bellpull("doctor", "--json", status=1).stdout)["findings"]
    assert [finding["level"] for finding in findings] == ["failed", "unchecked"]


def test_no_region_and_no_such_profile(monkeypatch):
    assert "(nobody) could not be found" in complaint("--profile", "nobody")
    monkeypatch.delenv("AWS_DEFAULT_REGION")
    assert "No AWS region is set" in complaint()


def test_a_profile_made_by_aws_login(monkeypatch, tmp_path):
    session = "arn:aws:iam::000000000000:user/dana"
    (tmp_path / "config").write_text(f"[profile dana]\nlogin_session = {session}\n")
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    monkeypatch.setenv("AWS_LOGIN_CACHE_DIRECTORY", str(tmp_path))
    assert "reauthenticate with 'aws login'" in complaint("--profile", "dana")

    keys = dict.fromkeys(("accessKeyId", "secretAccessKey", "sessionToken"), "test")
    token = dict.fromkeys(("refreshToken", "dpopKey", "clientId"), "unused")
    token["accessToken"] = keys | {"accountId": "000000000000", "expiresAt": "2999-01-01T00:00:00Z"}
    (tmp_path / f"{hashlib.sha256(session.encode()).hexdigest()}.json").write_text(json.dumps(token))
    assert "no stack named bellpull in us-east-1" in complaint("--profile", "dana")


def test_options_beat_variables_which_beat_defaults(monkeypatch):
    assert "no stack named bellpull in us-east-1" in complaint()
    monkeypatch.setenv("BELLPULL_STACK", "staging")
    monkeypatch.setenv("AWS_REGION", "eu-west-1")
    assert "no stack named staging in eu-west-1" in complaint()
    assert "no stack named prod in eu-north-1" in complaint("--stack-name", "prod", "--region", "eu-north-1")


def test_someone_elses_stack():
    name = f"other-{uuid.uuid4().hex[:8]}"
    template = json.dumps({"Resources": {"Queue": {"Type": "AWS::SQS::Queue"}}})
    boto3.Session().client("cloudformation").create_stack(StackName=name, TemplateBody=template)
    assert "has no Table. It is not Bellpull's" in complaint("--stack-name", name)


def test_a_serve_is_found_only_while_it_runs():
    assert "No `bellpull serve` of yours is running on port 8080" in complaint("--serve", 8080)
    assert "takes the place of AWS" in complaint("--serve", 8080, "--profile", "prod")
    with serve_discovery.announced(8080, 4566):
        (file,) = private_files.folder().iterdir()
        assert (file.stat().st_mode & 0o777, file.parent.stat().st_mode & 0o777) == (0o600, 0o700)
        assert serve_discovery.endpoint(8080) == "http://127.0.0.1:4566"
        assert "There is one on 8080" in complaint("--serve", 8081)
    assert not file.exists()

    file.write_text("4566")  # As a killed one leaves it.
    with pytest.raises(CannotRun):
        serve_discovery.endpoint(8080)
    with serve_discovery.announced(8081, 4567):
        assert not file.exists()


def test_starting_the_command_imports_no_client():
    code = "import sys, bellpull_cli.main; print({'botocore', 'requests', 'flask'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
