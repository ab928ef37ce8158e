"""Checks a webhook from API Gateway, puts its message on the commands queue, and responds to GitHub."""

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
from bellpull.messages import Commented, Event
from bellpull.registry import BareEntry, Registry
from bellpull.telemetry import logger

from .webhooks import WEBHOOKS, Delivery

#: This is well above the largest event that matters, a form-encoded comment, and below Lambda's 6 MB.
MAX_BODY_BYTES = 3_000_000
#: GitHub limits a comment to 65,536 characters, and each can take four bytes.
MAX_COMMENT_BYTES = 262_144


class WebhookRejected(Exception):
    """The webhook is at fault. GitHub shows the HTTP status and the reason in its list of deliveries."""

    def __init__(self, status: int, reason: str) -> None:
        self.status = status
        self.reason = reason


@dataclass(frozen=True)
class Receiver:
    """The endpoint that GitHub posts webhooks to."""

    registry: Registry[BareEntry]
    secrets: Secrets
    queues: Queues
    clock: Callable[[], float]
    #: Returns whether any configuration has been pushed. The parser cannot validate a version, so it cannot
    #: tell which is in force. It then passes on every repository's events, and the dispatcher decides.
    was_config_pushed: Callable[[], bool] = lambda: False

    def receive(self, event: dict[str, Any]) -> dict[str, Any]:
        """Returns API Gateway's response to one HTTP request."""
        headers = {name.lower(): value for name, value in (event.get("headers") or {}).items()}
        try:
            body = _body(event)
            self._verify_signature(body, headers.get("x-hub-signature-256") or "")
            message = self._message(body, headers)
            if not message:
                return _response(200, "Ignored: nothing to do.")
            if not self.registry.may_serve(message.repo) and not self.was_config_pushed():
                return _response(200, "Ignored: not configured.")
            self._enqueue(message)
        except WebhookRejected as rejection:
            logger.warning("Webhook refused", extra={"status": rejection.status, "reason": rejection.reason})
            return _response(rejection.status, rejection.reason)
        except (BotoCoreError, ClientError):
            logger.exception("Webhook not enqueued")
            return _response(503, "The delivery could not be queued. Redeliver it.")
        logger.info("Webhook enqueued", extra={"correlation_id": message.trigger_id})
        return _response(202, "Queued.")

    def _enqueue(self, message: Event) -> None:
        try:
            self.queues.send("commands", message)
        except TooLarge as error:
            raise WebhookRejected(413, str(error)) from None

    def _verify_signature(self, body: bytes, signature: str) -> None:
        if not signature:
            raise WebhookRejected(401, "X-Hub-Signature-256 is missing. Set the webhook's secret.")
        # The cached secrets are tried first. If they fail, the secret may just have been rotated.
        for fresh in (False, True):
            stored = self.secrets.get("webhook", fresh)
            for secret in (stored.get("current"), stored.get("previous")):
                if secret and _is_signed_with(str(secret), body, signature):
                    return
        raise WebhookRejected(401, "The signature does not match. Check the webhook's secret.")

    def _message(self, body: bytes, headers: dict[str, str]) -> Event | None:
        """Returns the webhook's message, or None if Bellpull has nothing to do about it."""
        payload = _payload(body)
        event_name = headers.get("x-github-event")
        if not event_name:
            raise WebhookRejected(400, "X-GitHub-Event is missing.")
        webhook_type = WEBHOOKS.get(event_name)
        if not webhook_type or webhook_type.ignores(payload):
            return None
        delivery = Delivery(id=_delivery_id(body, headers), received_at=int(self.clock()))
        try:
            message = webhook_type.model_validate(payload).message(delivery)
        except ValidationError as error:
            field = ".".join(map(str, error.errors()[0]["loc"]))
            raise WebhookRejected(400, f"The {event_name} payload has no valid {field}.") from None
        if isinstance(message, Commented) and len(message.body.encode(errors="replace")) > MAX_COMMENT_BYTES:
            raise WebhookRejected(413, f"The comment is over {MAX_COMMENT_BYTES:,} bytes.")
        return message


def _is_signed_with(secret: str, body: bytes, signature: str) -> bool:
    expected = "sha256=" + hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()
    return hmac.compare_digest(expected.encode(), signature.encode(errors="replace"))


def _delivery_id(body: bytes, headers: dict[str, str]) -> str:
    """Returns GitHub's id for the delivery, or a digest of the body if that id is missing or malformed."""
    guid = headers.get("x-github-delivery") or ""
    if re.fullmatch(r"[A-Za-z0-9-]{1,64}", guid):
        return guid
    return hashlib.sha256(body).hexdigest()[:32]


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
    """Returns the JSON object that the body is, or that it holds as the form field `payload`."""
    try:
        text = body.decode()
        payload = json.loads(text if text.lstrip().startswith("{") else parse_qs(text)["payload"][0])
    except (ValueError, KeyError, RecursionError):
        raise WebhookRejected(400, "The body is neither JSON nor a form with a JSON `payload`.") from None
    if not isinstance(payload, dict):
        raise WebhookRejected(400, "The payload is not a JSON object.")
    return payload


def _response(status: int, message: str) -> dict[str, Any]:
    headers = {"Content-Type": "application/json"}
    return {"statusCode": status, "headers": headers, "body": json.dumps({"message": message})}
