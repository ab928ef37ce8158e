"""Serves the deployed dashboard from a local server, as its HTTP API does on AWS.

The emulator routes by paths, headers and queries, so no visitor's request is passed on to it. The request
becomes an event here, and reaches the emulator only as the payload of an invocation.
"""

import base64
import json
import threading
import time
import uuid
from collections.abc import Callable
from typing import Any

from botocore.exceptions import BotoCoreError, ClientError
from flask import Flask, Request, Response, abort, request

#: Each invocation beyond those that ran before starts a process, so further requests wait for their turn.
_AT_ONCE = 2
#: An HTTP API waits this long, and takes this many bytes of address and headers.
_WAIT_SECONDS = 30
_MAX_HEAD_BYTES = 10_240


class DashboardFunction:
    """The dashboard's function on the emulator."""

    def __init__(self, lambda_client: Any, name: str) -> None:
        self._client = lambda_client
        self._name = name
        self._turns = threading.BoundedSemaphore(_AT_ONCE)

    def answer(self, asked: Request) -> Response:
        if len(asked.full_path) + len(str(asked.headers)) > _MAX_HEAD_BYTES:
            return _plain(431, "The address and the headers are too long.")
        if not self._turns.acquire(timeout=_WAIT_SECONDS):
            return _plain(503, "The dashboard is busy.")
        try:
            invoked = self._client.invoke(FunctionName=self._name, Payload=json.dumps(_event(asked)))
            result = json.load(invoked["Payload"])
        except (BotoCoreError, ClientError):
            return _plain(502, "Embedded AWS did not answer.")
        finally:
            self._turns.release()
        if "FunctionError" in invoked:
            return _plain(500, "The dashboard failed. The cause is in the log.")
        return _response(result)


def mount_dashboard(app: Flask, function: Callable[[], DashboardFunction | None], home: bool = False) -> None:
    """Serves the dashboard under `/ui/` of `app`, and with `home` at `/` too.

    `function` is asked at each request, so a server can listen before the stack is deployed.
    """

    def view(rest: str = "") -> Response:
        return (function() or abort(404)).answer(request)

    for rule in ("/ui", "/ui/", "/ui/<path:rest>", *(["/"] if home else [])):
        app.add_url_rule(rule, "dashboard", view, methods=["GET", "POST"])


def _event(asked: Request) -> dict[str, Any]:
    """Returns the request in payload format 2.0. Its body is left out, since no route reads one."""
    # An HTTP API decodes every escape in the path but that of the percent sign.
    path = asked.path.replace("%", "%25")
    headers = {name.lower(): value for name, value in asked.headers}
    cookies = [cookie.strip() for cookie in headers.pop("cookie", "").split(";") if cookie.strip()]
    parameters = {name: ",".join(values) for name, values in asked.args.lists()}
    return {
        "version": "2.0",
        "routeKey": "$default",
        "rawPath": path,
        "rawQueryString": asked.query_string.decode("latin-1"),
        "headers": headers,
        **({"cookies": cookies} if cookies else {}),
        **({"queryStringParameters": parameters} if parameters else {}),
        "requestContext": {
            "domainName": asked.host,
            "http": {
                "method": asked.method,
                "path": path,
                "protocol": "HTTP/1.1",
                "sourceIp": asked.remote_addr,
                "userAgent": headers.get("user-agent", ""),
            },
            "requestId": str(uuid.uuid4()),
            "routeKey": "$default",
            "stage": "$default",
            "timeEpoch": int(time.time() * 1000),
        },
        "isBase64Encoded": False,
    }


def _response(result: dict[str, Any]) -> Response:
    body = result.get("body") or ""
    content = base64.b64decode(body) if result.get("isBase64Encoded") else body
    response = Response(content, result["statusCode"], result.get("headers"))
    for cookie in result.get("cookies") or ():
        response.headers.add("Set-Cookie", cookie)
    return response


def _plain(status: int, message: str) -> Response:
    return Response(message, status, mimetype="text/plain")
