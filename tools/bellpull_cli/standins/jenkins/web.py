"""Handles every request: outages, authentication, and finding the job or build that a path names."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING
from wsgiref.types import StartResponse, WSGIEnvironment

from werkzeug.exceptions import HTTPException, NotFound, abort
from werkzeug.wrappers import Request, Response

from bellpull_cli.standins.jenkins import answers, build_pages, exports, queue_pages
from bellpull_cli.standins.jenkins.jobs import Item, Job
from bellpull_cli.standins.jenkins.multibranch import MultibranchProject
from bellpull_cli.standins.jenkins.tree import Bean, record

if TYPE_CHECKING:
    from bellpull_cli.standins.jenkins.server import Jenkins

# A person may open these pages of a build from a link, since the stand-in has no login form.
_PUBLIC_PAGES: tuple[list[str], ...] = ([], ["console"], ["testReport"])


class Web:
    """The WSGI application.

    It uses no framework, because a simulation makes millions of requests and Jenkins's paths nest without
    limit.
    """

    def __init__(self, jenkins: Jenkins) -> None:
        self._jenkins = jenkins

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        jenkins = self._jenkins
        request = Request(environ, populate_request=False)
        if request.method == "POST":
            # Read before the lock is taken, so that a slow sender holds up nobody else.
            request.get_data()
        if not jenkins.up:
            starting = answers.page("Please wait while Jenkins is getting ready to work", 503)
            return starting(environ, start_response)
        with jenkins.scheduler:
            try:
                response = self._serve(request)
            except HTTPException as error:
                return error(environ, start_response)
            except ValueError:
                # Jenkins leaves bad input unhandled, and its page does not say what was wrong.
                response = answers.page("Oops! A problem occurred while processing the request", 500)
        response.headers.add("X-Jenkins", jenkins.version)
        response.headers.add("X-Jenkins-Session", f"{jenkins.session:08x}")
        return response(environ, start_response)

    def _serve(self, request: Request) -> Response:
        is_signed_in = self._authenticate(request)
        path = [segment for segment in request.path.split("/") if segment]
        item, rest = self._walk(path)
        if is_signed_in and not item.visible:
            raise NotFound
        build = item.find(rest[0]) if isinstance(item, Job) and rest else None
        if build and rest[1:] in _PUBLIC_PAGES:
            return build_pages.front_page(build)
        if path == ["whoAmI", "api", "json"]:
            return answers.api(self._who_am_i(is_signed_in), request)
        if not is_signed_in:
            answers.deny("anonymous", "hudson.model.Hudson.Read")
        if item is self._jenkins.root:
            return self._serve_root(path, request)
        self._require_read()
        if build:
            return build_pages.serve(build, rest[1:], request)
        return self._serve_item(item, rest, request)

    def _authenticate(self, request: Request) -> bool:
        """Returns whether the caller is signed in. Wrong credentials are refused even on a public page."""
        jenkins = self._jenkins
        given = request.authorization
        if given is None or given.type != "basic":
            return False
        if given.username != jenkins.user or given.password not in (jenkins.token, jenkins.password):
            challenge = {"WWW-Authenticate": 'Basic realm="Jenkins"'}
            abort(answers.page("Unauthorized", 401, headers=challenge))
        needs_crumb = request.method == "POST" and given.password != jenkins.token
        if needs_crumb and request.headers.get("Jenkins-Crumb") != self._crumb:
            abort(answers.page("No valid crumb was included in the request", 403))
        return True

    @property
    def _crumb(self) -> str:
        return f"{self._jenkins.session:064x}"

    def _who_am_i(self, is_signed_in: bool) -> Bean:
        return record(
            "hudson.security.WhoAmI",
            anonymous=not is_signed_in,
            authenticated=True,
            authorities=["authenticated" if is_signed_in else "anonymous"],
            name=self._jenkins.user if is_signed_in else "anonymous",
        )

    def _walk(self, path: list[str]) -> tuple[Item, list[str]]:
        """Returns the deepest folder, job or cell that the path names, and the rest of the path."""
        item = self._jenkins.root
        while len(path) >= 2 and path[0] == "job" and path[1] in item.items:
            item, path = item.items[path[1]], path[2:]
        if isinstance(item, Job) and path and path[0] in item.cells:
            return item.cells[path[0]], path[1:]
        return item, path

    def _require_read(self) -> None:
        permissions = self._jenkins.permissions
        if "read" in permissions:
            return
        if "discover" in permissions:
            answers.deny(self._jenkins.user, "hudson.model.Item.Read")
        raise NotFound

    def _serve_root(self, path: list[str], request: Request) -> Response:
        jenkins = self._jenkins
        match path:
            case ["queue", *rest]:
                return queue_pages.serve(jenkins, rest, request)
            case ["crumbIssuer", "api", "json"]:
                issuer = "hudson.security.csrf.DefaultCrumbIssuer"
                bean = record(issuer, crumb=self._crumb, crumbRequestField="Jenkins-Crumb")
            case ["me", "api", "json"]:
                url = f"{jenkins.root.url}user/{jenkins.user}"
                bean = record("hudson.model.User", absoluteUrl=url, fullName=jenkins.user, id=jenkins.user)
            case ["pluginManager", "api", "json"]:
                bean = exports.PLUGINS(jenkins)
            case _:
                return self._serve_item(jenkins.root, path, request)
        return answers.api(bean, request)

    def _serve_item(self, item: Item, path: list[str], request: Request) -> Response:
        match path:
            case []:
                return answers.page(item.display_name or "Dashboard")
            case ["api", "json"]:
                return answers.api(exports.item_bean(item), request)
            case ["build"] if isinstance(item, MultibranchProject):
                return queue_pages.scan(item, request)
            case ["build" | "buildWithParameters"] if isinstance(item, Job) and item.kind != "multibranch":
                return queue_pages.trigger(item, request, with_parameters=path != ["build"])
        raise NotFound
