"""What every request goes through: routing, authentication, limits, redirects and ETags."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Callable, Iterable
from email.utils import formatdate
from functools import cache, partial
from typing import TYPE_CHECKING, Any
from urllib.parse import quote
from wsgiref.types import StartResponse, WSGIEnvironment

from flask import Flask, Response, request
from werkzeug.exceptions import HTTPException, NotFound
from werkzeug.wrappers import Request
from werkzeug.wrappers import Response as Page

from ..errors import Refusal, not_for_integration, not_found
from ..limits import Exhausted, Write
from ..repos import Repo
from ..world import ENTERPRISE_PREFIX
from . import apps, check_runs, commits, conversations, graphql, login, repos, statuses
from .calls import REPO, Call, Route, encode, found

if TYPE_CHECKING:
    from ..service import GitHub

API_VERSIONS = ("2022-11-28", "2026-03-10")
_INSTANCE_KEY = "standin.github"
_MUTATION = re.compile(rb'"query":\s*"(\s|\\n)*mutation\b')


def serve(github: GitHub, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
    environ = {**environ, _INSTANCE_KEY: github}
    if environ["PATH_INFO"].startswith(f"{ENTERPRISE_PREFIX}/"):
        environ["SCRIPT_NAME"] = environ.get("SCRIPT_NAME", "") + ENTERPRISE_PREFIX
        environ["PATH_INFO"] = environ["PATH_INFO"].removeprefix(ENTERPRISE_PREFIX)
    return _application()(environ, start_response)


@cache
def _application() -> Flask:
    """Returns the one Flask application, since compiling routes is slow. Each request names its stand-in."""
    app = Flask(__name__, static_folder=None)
    # A bug here, or in a webhook's receiver, must not pass for one of GitHub's own 500s.
    app.config["PROPAGATE_EXCEPTIONS"] = True
    app.url_map.merge_slashes = False
    for module in (apps, check_runs, commits, conversations, graphql, repos, statuses):
        for route in module.ROUTES:
            for path in _paths(route):
                view = partial(_handle, route)
                app.add_url_rule(path, f"{route.method} {path}", view, methods=[route.method])
    for method, path, page in login.PAGES:
        app.add_url_rule(path, path, partial(_show, page), methods=[method])
    app.register_error_handler(HTTPException, _no_route)
    return app


def _paths(route: Route) -> list[str]:
    """Returns the route's paths. A repository can be addressed by its name or by its id."""
    if REPO not in route.path:
        return [route.path]
    return [
        route.path.replace(REPO, root) for root in ("/repos/<owner>/<name>", "/repositories/<int:repo_id>")
    ]


def _no_route(error: HTTPException) -> Response:
    return _response(Call(request.environ[_INSTANCE_KEY], request), 404, encode(not_found().body))


def _show(page: Callable[[GitHub, Request], Page]) -> Page:
    github = request.environ[_INSTANCE_KEY]
    if request.script_root.endswith(ENTERPRISE_PREFIX):
        return _no_route(NotFound())
    request.get_data()  # A slow sender must not hold the lock.
    with github.locked():
        return page(github, request)


def _handle(route: Route, /, **arguments: Any) -> Response:
    call = Call(request.environ[_INSTANCE_KEY], request)
    request.get_data()  # A slow sender must not hold the lock.
    prefix = ENTERPRISE_PREFIX if request.script_root.endswith(ENTERPRISE_PREFIX) else ""
    with call.github.locked(prefix):
        try:
            _authenticate(call, route)
        except Refusal as refusal:
            return _response(call, *_refuse(call, refusal))
        if route.auth == "token":
            return _response(call, *_run_within_limits(call, route, arguments))
        return _response(call, *_run_view(call, route, arguments))


def _authenticate(call: Call, route: Route) -> None:
    headers = call.request.headers
    if not headers.get("User-Agent"):
        raise Refusal(403, "Request forbidden by administrative rules. Send a User-Agent header.")
    if headers.get("X-GitHub-Api-Version", API_VERSIONS[0]) not in API_VERSIONS:
        raise Refusal(400, "Bad Request", errors="The requested API version is not supported.")
    if route.auth == "none":
        return
    call.caller = call.github.accounts.authenticate(headers.get("Authorization"))
    if route.auth == "jwt" and not call.caller.is_app_itself:
        raise Refusal(401, "A JSON web token could not be decoded")
    if route.auth == "token" and call.caller.is_app_itself:
        raise Refusal(401, "Bad credentials")
    if call.caller.installation and call.github.clock() < call.caller.usable_from:
        if call.github.accounts.new_token_status == 403:
            raise not_for_integration()
        raise Refusal(401, "Bad credentials")


def _run_within_limits(call: Call, route: Route, arguments: dict[str, Any]) -> tuple[int, bytes]:
    """Runs the endpoint if the rate limits allow, counts the request, and returns the status and body."""
    github, limits, caller = call.github, call.github.limits, call.caller
    write = _as_write(call, route)
    try:
        if route.resource:
            limits.admit(caller, route.resource, write or False)
    except Refusal as refusal:
        status, body = _refuse(call, refusal)
        if route.resource == "graphql" and isinstance(refusal, Exhausted):
            status, body = 200, encode({"errors": [{"type": "RATE_LIMITED", "message": str(refusal)}]})
    else:
        status, body = _run_view(call, route, arguments)
        if route.resource and status != 304:
            limits.count_request(caller, route.resource)
        if write and status < 300:
            limits.count_write(caller, write)
            github.writes.append((github.clock(), route.method, call.request.path))
    call.headers |= limits.headers(caller, route.resource or "core")
    return status, body


def _as_write(call: Call, route: Route) -> Write | None:
    """Describes the request as a write, or returns None for a read. A GraphQL query is a posted read."""
    if not route.creates_content:
        return None
    if route.resource == "graphql" and not _MUTATION.search(call.request.get_data()):
        return None
    return Write(route.path, is_new_comment=route.method == "POST" and route.path.endswith("/comments"))


def _run_view(call: Call, route: Route, arguments: dict[str, Any]) -> tuple[int, bytes]:
    """Checks access, runs the endpoint, and returns the status and body."""
    try:
        if REPO in route.path:
            arguments["repo"] = _pop_repo(call, arguments)
        if route.permission:
            call.need("read" if route.method == "GET" else "write", route.permission)
        if route.creates_content and REPO in route.path and arguments["repo"].id in call.github.archived:
            raise Refusal(403, "Repository was archived so is read-only.")
        body = encode(route.view(call, **arguments))
    except Refusal as refusal:
        return _refuse(call, refusal)
    if route.method == "DELETE":
        return 204, b""
    if route.method != "GET":
        has_created = route.method == "POST" and route.resource != "graphql" and not call.found_existing
        return (201 if has_created else 200), body
    # An ETag holds only for the token that got it.
    credential = call.request.headers.get("Authorization", "").partition(" ")[2]
    tag = f'"{hashlib.sha256(credential.encode() + body).hexdigest()}"'
    call.headers["ETag"] = f"W/{tag}"
    return (304, b"") if tag in call.request.headers.get("If-None-Match", "") else (200, body)


def _pop_repo(call: Call, arguments: dict[str, Any]) -> Repo:
    """Removes the repository's id or name from `arguments`, and returns it. An old name is redirected."""
    if "repo_id" in arguments:
        repo, moved = found(call.github.repos.get(arguments.pop("repo_id"))), False
    else:
        name = f"{arguments.pop('owner')}/{arguments.pop('name')}"
        repo = found(call.github.find_repo(name))
        moved = name.lower() != repo.full_name.lower()
    if not call.reaches(repo):
        raise not_found()
    if moved:
        path = "/".join(["repositories", str(repo.id), *call.request.path.split("/")[4:]])
        query = call.request.query_string.decode()
        url = call.request.root_url + quote(path) + (f"?{query}" if query else "")
        status = 301 if call.request.method == "GET" else 307
        raise Refusal(status, "Moved Permanently", {"Location": url}, url=url)
    return repo


def _refuse(call: Call, refusal: Refusal) -> tuple[int, bytes]:
    call.headers |= refusal.headers
    return refusal.status, encode(refusal.body)


def _response(call: Call, status: int, body: bytes) -> Response:
    headers = {"Date": formatdate(call.github.now(), usegmt=True), **call.headers}
    return Response(body, status, headers, content_type="application/json; charset=utf-8")
