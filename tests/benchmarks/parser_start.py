"""The built parser under the Runtime Interface Emulator, beside a bare handler on the same layer."""

import base64
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from tests.artifacts.building import build, python, running
from tests.support.world import WEBHOOK_SECRET

from .apart import loopback_world
from .figures import Figure

COLD_STARTS, WARM_CALLS = 25, 300
BARE = """
import os, uuid
import boto3
from aws_lambda_powertools import Logger
from pydantic import BaseModel

logger = Logger(service="bare")
sqs = boto3.client("sqs")

class Message(BaseModel):
    text: str

BODY = Message(text="hello").model_dump_json()

def handle(event, context):
    url, id = os.environ["BELLPULL_COMMANDS_QUEUE"], uuid.uuid4().hex
    sqs.send_message(QueueUrl=url, MessageBody=BODY, MessageGroupId="one", MessageDeduplicationId=id)
    return {"statusCode": 202}
"""


def bare_beside(ours, folder):
    package = folder / "Parser/parser"
    package.mkdir(parents=True)
    (package / "__init__.py").touch()
    (package / "handler.py").write_text(BARE)
    subprocess.run([python(), "-m", "compileall", "-q", package], check=True)
    for layer in ("CoreLayer", "ConfigLayer"):
        (folder / layer).symlink_to(ours / layer)
    return folder


def figures():
    with loopback_world() as world, tempfile.TemporaryDirectory() as scratch:
        config = Path(scratch, "bellpull.toml")
        config.write_text(world.config_text)
        ours = build(Path(scratch, "ours"), config)
        bare = bare_beside(ours, Path(scratch, "bare"))
        variables = world.aws_environment | world.environment
        world.repo.open_pull("dana").comment("dana", "/bot run")
        headers, body = world.outbox[-1].request(WEBHOOK_SECRET)
        event = {"headers": headers, "body": base64.b64encode(body).decode(), "isBase64Encoded": True}

        def timed(function):
            began = time.perf_counter()
            assert function.invoke(event)["statusCode"] == 202
            return (time.perf_counter() - began) * 1000

        def cold(artifacts):
            with running(artifacts, "Parser", variables) as function:
                return timed(function)

        colds = [(cold(ours), cold(bare)) for _ in range(COLD_STARTS)]
        with running(ours, "Parser", variables) as one, running(bare, "Parser", variables) as other:
            warms = [(timed(one), timed(other)) for _ in range(WARM_CALLS)]
    for what, pairs, most in (("Cold", colds, 1.15), ("Warm", warms, 1.5)):
        parser, baseline = map(statistics.median, zip(*pairs, strict=True))
        yield Figure(f"{what}: the parser", parser, "ms")
        yield Figure(f"{what}: the bare handler", baseline, "ms")
        yield Figure(f"{what}: the ratio", parser / baseline, "times", most)
