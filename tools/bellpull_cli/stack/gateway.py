"""The port that `serve` listens on. It has webhooks, health and the dashboard, and hides the emulator."""

import socket
import threading
from http.client import HTTPException

from flask import Flask, Response, abort, jsonify, request

from ..errors import CannotRun
from .dashboard import DashboardFunction, mount_dashboard
from .deployment import Deployment

# API Gateway's own limit, which the emulator lacks.
_MAX_BYTES = 10 * 1024 * 1024
# No other header is passed on, since the emulator routes by some: Host, Authorization and X-Amz-Target.
_FORWARDED_HEADERS = ("content-type", "user-agent", "x-github-", "x-hub-")
# The emulator starts a process of 60 MB for each webhook that finds no parser free, so a burst takes turns.
_WEBHOOKS_AT_ONCE = 2


class Gateway:
    """Passes requests on to a deployment. It responds with 503 until it is given one."""

    def __init__(self) -> None:
        self.deployment: Deployment | None = None
        self._turns = threading.Semaphore(_WEBHOOKS_AT_ONCE)
        self.app = Flask(__name__, static_folder=None)
        self.app.get("/healthz")(self._health)
        self.app.post("/github")(self._webhook)
        mount_dashboard(self.app, self._dashboard, home=True)

    def _dashboard(self) -> DashboardFunction | None:
        if not self.deployment:
            abort(_json_response(503, "Not ready"))
        return self.deployment.dashboard

    def _health(self) -> Response:
        if self.deployment and self.deployment.aws.running:
            return _json_response(200, "Ready")
        return _json_response(503, "Not ready")

    def _webhook(self) -> Response:
        # A chunked body declares no length, so the only way to know is to read it.
        body = bytearray()
        while chunk := request.stream.read(1 << 16):
            body += chunk
            if len(body) > _MAX_BYTES:
                return _json_response(413, "Request Too Long")
        headers = {
            name: value for name, value in request.headers if name.lower().startswith(_FORWARDED_HEADERS)
        }
        try:
            with self._turns:
                # This is read last, since `serve` takes it away when it begins to stop.
                deployment = self.deployment
                if not deployment:
                    return _json_response(503, "Not ready")
                status, response_body = deployment.deliver(bytes(body), headers)
        except (OSError, HTTPException):
            return _json_response(502, "Embedded AWS did not answer")
        return Response(response_body, status, mimetype="application/json")


def _json_response(status: int, message: str) -> Response:
    response = jsonify(message=message)
    response.status_code = status
    return response


def check_free(host: str, port: int) -> None:
    """Refuses an address that cannot be listened on, before anything slow is started."""
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        cause = (error.strerror or str(error)).partition(" (while")[0]
        raise CannotRun(f"Cannot listen on {host}:{port}: {cause}. Choose another port or host.") from error
