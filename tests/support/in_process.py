"""The same emulator and stand-ins with no sockets between, and a hook around every outside call."""

import importlib
import io
import json
import os
import uuid
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache, partial
from types import SimpleNamespace
from urllib.parse import unquote, urlsplit

import botocore.parsers
import requests
import urllib3
from botocore.config import Config

from bellpull.http import new_session
from bellpull_cli.stack.emulator import sealed_session

SERVICES = ("dynamodb", "sqs", "secretsmanager")


@dataclass
class Call:
    #: "aws" or "http".
    kind: str
    #: The operation, or `METHOD url`.
    name: str
    body: bytes
    perform: Callable


@cache
def _emulated(service):
    os.environ.update(MINISTACK_HOST="127.0.0.1", LOG_LEVEL="ERROR")
    return importlib.import_module(f"ministack.services.{service}")


class InProcess(ExitStack):
    def __init__(self):
        super().__init__()
        #: Decides whether, when and how often a handler's call is performed.
        self.around = lambda call: call.perform()
        self._apps = {}
        self._session = sealed_session()
        self.clients = {name: self._client(name, hooked=True) for name in SERVICES}
        self.backstage = {name: self._client(name, hooked=False) for name in SERVICES}

    def __exit__(self, *error):
        super().__exit__(*error)
        self.around = lambda call: call.perform()
        self._apps.clear()
        for name in SERVICES:
            _emulated(name).reset()

    def host(self, app):
        host = f"127.0.0.1:{len(self._apps) + 1}"
        self._apps[host] = app
        return f"http://{host}"

    def session(self):
        session = new_session()
        session.mount("http://", _Adapter(self))
        return session

    def _client(self, service, hooked):
        client = self._session.create_client(
            service,
            region_name="us-east-1",
            endpoint_url="http://127.0.0.1:1",
            aws_access_key_id="test",
            aws_secret_access_key="test",
            config=Config(parameter_validation=False),
        )

        def answer(model, params, **_):
            body = params["body"]
            call = Call("aws", model.name, body, partial(self._ask_emulator, service, model, body))
            return self.around(call) if hooked else call.perform()

        def call_directly(operation, arguments):
            model = client.meta.service_model.operation_model(operation)
            tokens = {name: str(uuid.uuid4()) for name in model.idempotent_members}
            http, parsed = answer(model, {"body": json.dumps(tokens | arguments).encode()})
            if http.status_code != 200:
                raise client.exceptions.from_code(parsed["Error"]["Code"])(parsed, operation)
            return parsed

        if service == "dynamodb":
            # Most calls go here, and botocore takes about as long to build one as the emulator to answer.
            client._make_api_call = call_directly
        else:
            # An answer from this event takes the place of the HTTP request.
            service_id = client.meta.service_model.service_id.hyphenize()
            client.meta.events.register_last(f"before-call.{service_id}", answer)
        return client

    def _ask_emulator(self, service, model, body):
        headers = {
            "x-amz-target": f"{model.metadata['targetPrefix']}.{model.name}",
            "content-type": f"application/x-amz-json-{model.metadata['jsonVersion']}",
        }
        status, headers, body = _result(_emulated(service).handle_request("POST", "/", headers, body, {}))
        if status == 200:
            return SimpleNamespace(status_code=200), json.loads(body)
        response = {"status_code": status, "headers": headers, "body": body}
        parser = botocore.parsers.create_parser("json")
        parsed = parser.parse(response, model.output_shape)
        if shape := model.service_model.shape_for_error_code(parsed["Error"]["Code"]):
            parsed |= parser.parse(response, shape)
        return SimpleNamespace(status_code=status), parsed

    def ask_stand_in(self, request):
        url, body = urlsplit(request.url), _bytes(request.body)
        environ = {f"HTTP_{name.upper().replace('-', '_')}": value for name, value in request.headers.items()}
        environ |= {
            "REQUEST_METHOD": request.method,
            "PATH_INFO": unquote(url.path, "latin-1"),
            "QUERY_STRING": url.query,
            "HTTP_HOST": url.netloc,
            "SERVER_NAME": url.hostname,
            "SERVER_PORT": str(url.port),
            "CONTENT_TYPE": request.headers.get("Content-Type", ""),
            "CONTENT_LENGTH": str(len(body)),
            "wsgi.input": io.BytesIO(body),
            "wsgi.url_scheme": "http",
        }
        started = []
        content = b"".join(self._apps[url.netloc](environ, lambda *arguments: started.extend(arguments)))
        return int(started[0][:3]), started[1], content


def _result(coroutine):
    """Runs a coroutine that never waits, which takes no event loop."""
    try:
        coroutine.send(None)
    except StopIteration as end:
        return end.value
    raise AssertionError("The emulator wanted to wait, as it does for a long poll.")


def _bytes(body):
    return body.encode() if isinstance(body, str) else body or b""


class _Adapter(requests.adapters.HTTPAdapter):
    def __init__(self, network):
        super().__init__()
        self.network = network

    def send(self, request, **_):
        perform = partial(self.network.ask_stand_in, request)
        call = Call("http", f"{request.method} {request.url}", _bytes(request.body), perform)
        status, headers, content = self.network.around(call)
        raw = urllib3.HTTPResponse(io.BytesIO(content), headers, status, preload_content=False)
        return self.build_response(request, raw)
