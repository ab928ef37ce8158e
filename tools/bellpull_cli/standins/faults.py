"""What can go wrong between a client and a stand-in: refusals, lost answers and late arrivals."""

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
    """WSGI middleware. Patterns are regular expressions, searched in `METHOD /path?query`."""

    def __init__(self, app: WSGIApplication) -> None:
        self.app = app
        self.seen: list[str] = []
        self._rules: list[_Rule] = []
        self._delayed: list[WSGIEnvironment] = []
        self._lock = threading.Lock()

    def refuse(self, pattern: str = "", status: int = 502, times: float = float("inf")) -> None:
        """Matching requests get an error page and never arrive."""
        self._rules.append(_Rule(pattern, "refuse", times, status))

    def lose_answer(self, pattern: str, times: float = 1) -> None:
        """Matching requests take effect, but the client sees a gateway time-out."""
        self._rules.append(_Rule(pattern, "lose", times))

    def delay(self, pattern: str, times: float = 1) -> None:
        """The client sees a gateway time-out, and the request arrives only with `land`."""
        self._rules.append(_Rule(pattern, "delay", times))

    def before(self, pattern: str, action: Callable[[], object], times: float = 1) -> None:
        """Runs `action` just before a matching request arrives, to stage a race or a hang."""
        self._rules.append(_Rule(pattern, action, times))

    def land(self) -> None:
        while self._delayed:
            run_wsgi_app(self.app, self._delayed.pop(0), buffered=True)

    def clear(self) -> None:
        self._rules.clear()

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        rule = self._match(environ)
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

    def _match(self, environ: WSGIEnvironment) -> _Rule | None:
        query = environ.get("QUERY_STRING")
        line = f"{environ['REQUEST_METHOD']} {environ['PATH_INFO']}" + (f"?{query}" if query else "")
        with self._lock:
            self.seen.append(line)
            for rule in self._rules:
                if rule.times > 0 and re.search(rule.pattern, line):
                    rule.times -= 1
                    return rule
        return None
