"""A visitor of the dashboard, who keeps cookies and follows redirects to GitHub and back."""

import json
import re
from dataclasses import dataclass
from html import unescape
from http.cookies import SimpleCookie
from urllib.parse import parse_qsl, urlsplit

from dashboard import handler

from .world import DASHBOARD_URL


@dataclass
class Answer:
    status: int
    headers: dict
    body: str
    cookies: list

    @property
    def text(self):
        """What a reader sees of the page, on one line."""
        return " ".join(unescape(re.sub(r"<[^>]*>", "", self.body.partition("<main")[2])).split())


def event_for(address, method="GET", cookies=()):
    url = urlsplit(address)
    return {
        "version": "2.0",
        "rawPath": url.path,
        "rawQueryString": url.query,
        "queryStringParameters": dict(parse_qsl(url.query, keep_blank_values=True)),
        "cookies": list(cookies),
        "headers": {},
        "requestContext": {"stage": "$default", "http": {"method": method, "path": url.path}},
    }


class Browser:
    def __init__(self, world):
        self.world = world
        self.cookies = {}

    def send(self, address, method="GET"):
        event = event_for(address, method, (f"{name}={value}" for name, value in self.cookies.items()))
        response = handler.handle(event, None, self.world.new_services())
        for header in response.get("cookies", ()):
            ((name, cookie),) = SimpleCookie(header).items()
            self.cookies[name] = cookie.value
            if cookie["max-age"] == "0":
                del self.cookies[name]
        return Answer(response["statusCode"], response["headers"], response["body"], response.get("cookies"))

    def at_github(self, address):
        """Returns where GitHub sends the browser back to."""
        assert address.startswith(self.world.github.url)
        return self.world.network.session().get(address, allow_redirects=False).headers["Location"]

    def open(self, address):
        while (answer := self.send(address)).status == 302:
            address = answer.headers["Location"]
            if not address.startswith(f"{DASHBOARD_URL}/"):
                address = self.at_github(address)
        return answer

    def read(self, address):
        answer = self.open(address)
        assert answer.status == 200, answer.text
        return answer.text

    def json(self, address):
        answer = self.send(f"{address}{'&' if '?' in address else '?'}format=json")
        assert answer.status == 200, answer.body
        return json.loads(answer.body)
