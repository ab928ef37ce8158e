"""Injects faults between a client and a stand-in: refused requests, lost responses and late arrivals."""

import io
import re
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from werkzeug.test import run_wsgi_app
from werkzeug.wrappers import Response


@dataclass
class _Rule:
    pattern: str
    effect: Literal["refuse", "lose", "delay"] | Callable[[], object]
    times: float
    status: int = 504


class Faults:
    """WSGI middleware for faults. Patterns are regular expressions, sought in `METHOD /path?query`."""

    def __init__(self, app: WSGIApplication) -> None:
        self.app = app
        #: This logs every request, as `METHOD /path?query`.
        self.seen: list[str] = []
        self._rules: list[_Rule] = []
        self._delayed: list[WSGIEnvironment] = []
        self._lock = threading.Lock()

    def refuse(self, pattern: str = "", status: int = 502, times: float = float("inf")) -> None:
        """Gives matching requests an error page. They never reach the stand-in."""
        self._rules.append(_Rule(pattern, "refuse", times, status))

    def lose_answer(self, pattern: str, times: float = 1) -> None:
        """Lets matching requests take effect, but shows the client a gateway time-out."""
        self._rules.append(_Rule(pattern, "lose", times))

    def delay(self, pattern: str, times: float = 1) -> None:
        """Shows the client a gateway time-out, and holds matching requests back until `land` is called."""
        self._rules.append(_Rule(pattern, "delay", times))

    def before(self, pattern: str, action: Callable[[], object], times: float = 1) -> None:
        """Runs `action` just before a matching request arrives, to stage a race or a hang."""
        self._rules.append(_Rule(pattern, action, times))

    def land(self) -> None:
        """Delivers the requests that `delay` held back."""
        while self._delayed:
            run_wsgi_app(self.app, self._delayed.pop(0), buffered=True)

    def clear(self) -> None:
        self._rules.clear()

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        rule = self._take_rule(environ)
        if rule is None:
            return self.app(environ, start_response)
        if callable(rule.effect):
            rule.effect()
            return self.app(environ, start_response)
        body = environ["wsgi.input"].read(int(environ.get("CONTENT_LENGTH") or 0))
        detached = {**environ, "wsgi.input": io.BytesIO(body)}
        if rule.effect == "lose":
            run_wsgi_app(self.app, detached, buffered=True)
        elif rule.effect == "delay":
            self._delayed.append(detached)
        page = Response(f"<html><h1>{rule.status}</h1></html>", rule.status, mimetype="text/html")
        return page(environ, start_response)

    def _take_rule(self, environ: WSGIEnvironment) -> _Rule | None:
        """Logs the request, and returns the first rule that matches it, using up one of its `times`."""
        query = environ.get("QUERY_STRING")
        request_line = f"{environ['REQUEST_METHOD']} {environ['PATH_INFO']}" + (f"?{query}" if query else "")
        with self._lock:
            self.seen.append(request_line)
            for rule in self._rules:
                if rule.times > 0 and re.search(rule.pattern, request_line):
                    rule.times -= 1
                    return rule
        return None
