"""Webhook deliveries, and how they look on the wire."""

import hmac
import json
from urllib.parse import urlencode

from .errors import Json


class Delivery:
    def __init__(self, event: str, guid: str, payload: Json) -> None:
        self.event = event
        self.guid = guid
        self._payload = payload
        self._shared = True

    def __repr__(self) -> str:
        return f"<Delivery {self.event} {self._payload.get('action', '')}>"

    @property
    def payload(self) -> Json:
        """Returns the payload. A test may edit it, and `request` then sends the edited one."""
        if self._shared:
            # Payloads share cached parts, so an editable one must be a copy. It is made only when asked for.
            self._payload, self._shared = json.loads(json.dumps(self._payload)), False
        return self._payload

    def request(self, secret: str | None, form: bool = False) -> tuple[dict[str, str], bytes]:
        """Returns the headers and the body. A hook without a secret sends no signature."""
        text = json.dumps(self._payload, ensure_ascii=False, separators=(",", ":"))
        body = (urlencode({"payload": text}) if form else text).encode()
        headers = {
            "Accept": "*/*",
            "Content-Type": "application/x-www-form-urlencoded" if form else "application/json",
            "User-Agent": "GitHub-Hookshot/0000000",
            "X-GitHub-Delivery": self.guid,
            "X-GitHub-Event": self.event,
            "X-GitHub-Hook-ID": "1",
        }
        if secret:
            headers["X-Hub-Signature"] = "sha1=" + hmac.digest(secret.encode(), body, "sha1").hex()
            headers["X-Hub-Signature-256"] = "sha256=" + hmac.digest(secret.encode(), body, "sha256").hex()
        return headers, body
