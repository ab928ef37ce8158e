"""The dashboard's routes, and the form of its responses."""

import json
from collections.abc import Callable, Sequence
from functools import cached_property
from http import HTTPStatus
from typing import Any
from urllib.parse import urlencode

from aws_lambda_powertools.event_handler import APIGatewayHttpResolver, Response
from aws_lambda_powertools.shared.cookies import Cookie

from bellpull.config.model import Dashboard
from bellpull.engine.served import served_repos
from bellpull.services import Services
from bellpull.telemetry import logger
from bellpull.views.base import View

from . import pages
from .access import Visitor
from .errors import NotFound, Refusal, SignInNeeded
from .rendering import ASSETS, render
from .sign_in import Session, SignIn

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; img-src data:;"
        " form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "X-Robots-Tag": "noindex, nofollow",
    "Cache-Control": "no-store",
}
#: No owner or repository on GitHub has a name that makes a longer address.
_MAX_PATH_LENGTH = 300

Reply = Response[str]


class Site:
    """Answers one request."""

    def __init__(self, services: Services, settings: Dashboard) -> None:
        self._services = services
        self._settings = settings
        self._origin = settings.url or ""
        self._app = app = APIGatewayHttpResolver()
        app.get("/")(lambda: self._redirect(f"{self._origin}/ui/"))
        app.get("/ui")(self._home)
        app.get("/ui/<owner>/<name>")(self._repo_route("overview", pages.RepoPages.overview))
        app.get("/ui/<owner>/<name>/runs/<number>")(self._repo_route("run", pages.RepoPages.run))
        app.get("/ui/<owner>/<name>/insights")(self._repo_route("insights", pages.RepoPages.insights))
        app.get("/ui/<owner>/<name>/audit")(self._repo_route("audit", pages.RepoPages.audit))
        if settings.access == "github":
            app.get("/ui/login")(self._login)
            app.get("/ui/callback")(self._callback)
            app.post("/ui/logout")(self._logout)
        app.get("/ui/<name>")(self._asset)
        app.not_found(lambda _: self._refuse(NotFound()))
        app.exception_handler(Exception)(self._fail)

    def respond(self, event: dict[str, Any], context: Any) -> dict[str, Any]:
        path = event["rawPath"].rstrip("/")[:_MAX_PATH_LENGTH] or "/"
        http = event["requestContext"]["http"]
        as_get = {"http": http | {"method": "GET"}} if http["method"] == "HEAD" else {}
        event = event | {"rawPath": path, "requestContext": event["requestContext"] | as_get}
        response = self._app.resolve(event, context)
        return response | {"headers": _HEADERS | response["headers"]}

    # Pages

    def _home(self) -> Reply:
        return self._show("home", pages.home(self._services, self._visitor().repos()))

    def _repo_route(self, template: str, read: Callable[..., View]) -> Callable[..., Reply]:
        def route(owner: str, name: str, **rest: str) -> Reply:
            repo, settings = self._visitor().open(f"{owner}/{name}")
            page = read(pages.RepoPages(self._services, repo, settings, self._parameters), **rest)
            return self._show(template, page, repo=repo.name, label=settings.label, prefix=settings.prefix)

        return route

    def _asset(self, name: str) -> Reply:
        if name not in ASSETS:
            raise NotFound
        # Pages name an asset together with a digest of it, so a browser may keep it.
        return Response(200, ASSETS[name].media_type, ASSETS[name].text, {"Cache-Control": "max-age=86400"})

    # Signing in

    @cached_property
    def _sign_in(self) -> SignIn:
        return SignIn(self._services, self._origin, self._app.current_event.resolved_cookies_field)

    @cached_property
    def _session(self) -> Session | None:
        return self._sign_in.session() if self._settings.access == "github" else None

    def _visitor(self) -> Visitor:
        if self._settings.access == "github" and not self._session:
            raise SignInNeeded
        return Visitor(self._services, self._session)

    def _login(self) -> Reply:
        url, cookie = self._sign_in.begin(self._parameters.get("next", ""))
        return self._redirect(url, [cookie])

    def _callback(self) -> Reply:
        names = [served.repo.name for served in served_repos(self._services.store, self._services.registry)]
        state, code = self._parameters.get("state", ""), self._parameters.get("code")
        page, cookies = self._sign_in.finish(state, code, names)
        return self._redirect(self._origin + page, cookies)

    def _logout(self) -> Reply:
        # A redirect to any page would sign the visitor in again at once.
        body = self._render("message", title="Signed out", message="You are signed out.", sign_in="/ui/login")
        return Response(200, "text/html; charset=utf-8", body, cookies=[self._sign_in.end()])

    # Responses

    @property
    def _parameters(self) -> dict[str, str]:
        return self._app.current_event.query_string_parameters

    @property
    def _wants_json(self) -> bool:
        return self._parameters.get("format") == "json"

    @property
    def _login_path(self) -> str:
        event = self._app.current_event
        page = f"{event.raw_path}?{urlencode(self._parameters)}".removesuffix("?")
        return f"/ui/login?{urlencode({'next': page})}"

    def _show(self, template: str, page: View, **variables: str) -> Reply:
        if self._wants_json:
            return Response(200, "application/json", json.dumps(page.to_json()))
        login = self._session.login if self._session else None
        body = self._render(template, page=page, login=login, **variables)
        return Response(200, "text/html; charset=utf-8", body)

    def _render(self, template: str, **variables: object) -> str:
        return render(
            template,
            now=self._services.clock(),
            notice=self._settings.notice,
            parameters=self._parameters,
            **variables,
        )

    def _redirect(self, url: str, cookies: Sequence[Cookie] = ()) -> Reply:
        return Response(302, "text/plain", "", {"Location": url}, list(cookies))

    def _fail(self, error: Exception) -> Reply:
        if isinstance(error, SignInNeeded) and not self._wants_json:
            return self._redirect(self._origin + self._login_path)
        if isinstance(error, Refusal):
            return self._refuse(error)
        logger.error("A page failed", exc_info=error)
        return self._refuse(Refusal(500, "This page could not be made. An operator can find why in the log."))

    def _refuse(self, refusal: Refusal) -> Reply:
        if self._wants_json:
            return Response(refusal.status, "application/json", json.dumps({"message": str(refusal)}))
        sign_in = self._login_path if self._settings.access == "github" and refusal.status != 503 else None
        title = HTTPStatus(refusal.status).phrase.capitalize()
        body = self._render("message", title=title, message=str(refusal), sign_in=sign_in)
        return Response(refusal.status, "text/html; charset=utf-8", body)
