"""The program that `first_release.py` starts. What it imports is the first release's code, not today's."""

import importlib
import json
import logging
import os
import sys
import tomllib
from functools import cache
from pathlib import Path
from types import SimpleNamespace

from bellpull.queues import Queues
from bellpull.secrets import StoredSecrets
from bellpull.store import Store

import bellpull
from bellpull.aws import Aws
from bellpull.config import from_document
from bellpull.http import Http, new_session
from bellpull.services import Services
from bellpull.telemetry import logger
from bellpull_cli.stack.package import package
from parser.receive import Receiver, Roster

#: The test owns the clock. It also sends the messages, so that it can delay them by that clock.
state = SimpleNamespace(now=0.0, sent=[], errors=[])


def clock():
    return state.now


@cache
def services(config):
    aws = Aws()
    return Services(
        config=from_document(tomllib.loads(config)),
        clock=clock,
        store=Store(aws.client("dynamodb"), os.environ["BELLPULL_TABLE"], clock),
        queues=Queues(SimpleNamespace(send_message=lambda **message: state.sent.append(message))),
        secrets=StoredSecrets(aws.client("secretsmanager"), clock),
        http=Http(new_session()),
    )


def invoke(function, event, config, now):
    state.now, state.sent, state.errors = now, [], []
    own = services(config)
    if function == "parser":
        response = Receiver(Roster.of(tomllib.loads(config)), own.secrets, own.queues, clock).receive(event)
    else:
        response = importlib.import_module(f"{function}.handler").handle(event, None, own)
    return {"response": response, "sent": state.sent, "errors": state.errors}


def packaged_template():
    return package(Aws().client("s3"), b"", {})


class Errors(logging.Handler):
    def emit(self, record):
        state.errors.append(self.format(record))


if __name__ == "__main__":
    assert Path(bellpull.__file__).is_relative_to(Path.cwd()), "This is not the first release."
    logger.addHandler(Errors(logging.ERROR))
    # Logs and metrics are written to standard output too.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    for line in sys.stdin:
        name, arguments = json.loads(line)
        print(json.dumps(globals()[name](*arguments)), file=answers, flush=True)
