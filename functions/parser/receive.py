"""From an API Gateway event to an answer, by way of the commands queue."""

import base64
import hashlib
import hmac
import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qs

from botocore.exceptions import BotoCoreError, ClientError
from pydantic import ValidationError

from bellpull.aws.queues import Queues, TooLarge
from bellpull.aws.secrets import Secrets
from bellpull.messages import Event, RepoRef
from bellpull.telemetry import logger

from .webhooks import WEBHOOKS, Delivery

#: Well above the largest event that matters, a form-encoded comment, and below Lambda's 6 MB.
MAX_BODY_BYTES = 3_000_000
#: Four times GitHub's limit in characters.
MAX_COMMENT_BYTES = 262_144


class WebhookRejected(Exception):
    def __init__(self, status: int, reason: str) -> None:
        self.status = status
        self.reason = reason


@dataclass(frozen=True)
class Roster:
    """The configured repositories. The build has validated the file, and the rest is not needed here."""

    names: frozenset[str]
    ids: frozenset[int]

    @classmethod
    def of(cls, document: dict[str, Any]) -> "Roster":
        repos = document["repos"]
        ids = (int(repo["id"]) for repo in repos.values() if "id" in repo)
        return cls(frozenset(name.lower() for name in repos), frozenset(ids))

    def has(self, repo: RepoRef) -> bool:
        return repo.id in self.ids or repo.name.lower() in self.names


@dataclass(frozen=True)
class Receiver:
    roster: Roster
    secrets: Secrets
    queues: Queues
    clock: Callable[[], float]

    def receive(self, event: dict[str, Any]) -> dict[str, Any]:
        headers = {name.lower(): value for name, value in (event.get("headers") or {}).items()}
        try:
            body = _body(event)
            self._verify(body, headers.get("x-hub-signature-256") or "")
            message = self._message(body, headers)
            if not message or not self.roster.has(message.repo):
                return _answer(200, "Ignored: nothing to do." if not message else "Ignored: not configured.")
            self._enqueue(message)
        except WebhookRejected as refusal:
            logger.warning("Webhook refused", extra={"status": refusal.status, "reason": refusal.reason})
            return _answer(refusal.status, refusal.reason)
        except (BotoCoreError, ClientError):
            logger.exception("Webhook not enqueued")
            return _answer(503, "The delivery could not be queued. Redeliver it.")
        logger.info("Webhook enqueued", extra={"correlation_id": message.trigger_id})
        return _answer(202, "Queued.")

    def _enqueue(self, message: Event) -> None:
        try:
            self.queues.send("commands", message)
        except TooLarge as error:
            raise WebhookRejected(413, str(error)) from None

    def _verify(self, body: bytes, signature: str) -> None:
        if not signature:
            raise WebhookRejected(401, "X-Hub-Signature-256 is missing. Set the webhook's secret.")
        for fresh in (False, True):
            stored = self.secrets.get("webhook", fresh)
            for secret in filter(None, (stored.get("current"), stored.get("previous"))):
                expected = "sha256=" + hmac.new(str(secret).encode(), body, hashlib.sha256).hexdigest()
                if hmac.compare_digest(expected.encode(), signature.encode(errors="replace")):
                    return
        raise WebhookRejected(401, "The signature does not match. Check the webhook's secret.")

    def _message(self, body: bytes, headers: dict[str, str]) -> Event | None:
        payload = _payload(body)
        name = headers.get("x-github-event")
        if not name:
            raise WebhookRejected(400, "X-GitHub-Event is missing.")
        if name not in WEBHOOKS or not WEBHOOKS[name].matters(payload):
            return None
        guid = headers.get("x-github-delivery") or ""
        delivery = (
            guid if re.fullmatch(r"[A-Za-z0-9-]{1,64}", guid) else hashlib.sha256(body).hexdigest()[:32]
        )
        try:
            message = WEBHOOKS[name].model_validate(payload).message(Delivery(delivery, int(self.clock())))
        except ValidationError as error:
            where = ".".join(map(str, error.errors()[0]["loc"]))
            raise WebhookRejected(400, f"The {name} payload has no valid {where}.") from None
        if len(getattr(message, "body", "").encode(errors="replace")) > MAX_COMMENT_BYTES:
            raise WebhookRejected(413, f"The comment is over {MAX_COMMENT_BYTES:,} bytes.")
        return message


def _body(event: dict[str, Any]) -> bytes:
    text = event.get("body") or ""
    try:
        body = base64.b64decode(text) if event.get("isBase64Encoded") else text.encode()
    except ValueError:
        raise WebhookRejected(400, "The body cannot be decoded.") from None
    if len(body) > MAX_BODY_BYTES:
        raise WebhookRejected(413, f"The body is over {MAX_BODY_BYTES:,} bytes.")
    return body


def _payload(body: bytes) -> dict[str, Any]:
    try:
        text = body.decode()
        payload = json.loads(text if text.lstrip().startswith("{") else parse_qs(text)["payload"][0])
    except (ValueError, KeyError, RecursionError):
        raise WebhookRejected(400, "The body is neither JSON nor a form with a JSON `payload`.") from None
    if not isinstance(payload, dict):
        raise WebhookRejected(400, "The payload is not a JSON object.")
    return payload


def _answer(status: int, message: str) -> dict[str, Any]:
    headers = {"Content-Type": "application/json"}
    return {"statusCode": status, "headers": headers, "body": json.dumps({"message": message})}
