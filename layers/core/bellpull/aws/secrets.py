"""Reads credentials from Secrets Manager, and caches them."""

import json
import os
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol

if TYPE_CHECKING:
    from mypy_boto3_secretsmanager import SecretsManagerClient

SecretName = Literal["webhook", "github", "jenkins", "dashboard"]
_CACHE_SECONDS = 300
#: Even a `fresh` secret may be this old. Anyone can send a wrong signature, and each must not cost a call.
_FRESH_SECONDS = 1


class Secrets(Protocol):
    """A source of credentials."""

    def get(self, name: SecretName, fresh: bool = False) -> dict[str, Any]:
        """Returns the secret's fields, or an empty dictionary if it is not set.

        Ask for a `fresh` one after a refusal, in case the secret has just been rotated.
        """


class _CachedSecret(NamedTuple):
    fetched_at: float
    fields: dict[str, Any]


class StoredSecrets:
    """The stack's secrets in Secrets Manager, whose ids come from the environment."""

    def __init__(
        self,
        client: "SecretsManagerClient",
        clock: Callable[[], float],
        environment: Mapping[str, str] = os.environ,
    ) -> None:
        self._client = client
        self._clock = clock
        self._environment = environment
        self._cache: dict[SecretName, _CachedSecret] = {}

    def get(self, name: SecretName, fresh: bool = False) -> dict[str, Any]:
        now = self._clock()
        max_age = _FRESH_SECONDS if fresh else _CACHE_SECONDS
        cached = self._cache.get(name)
        if cached is None or now - cached.fetched_at >= max_age:
            cached = self._cache[name] = _CachedSecret(now, self._fetch(name))
        return cached.fields

    def _fetch(self, name: SecretName) -> dict[str, Any]:
        try:
            stored = self._client.get_secret_value(
                SecretId=self._environment[f"BELLPULL_{name.upper()}_SECRET_ID"]
            )
            value = json.loads(stored["SecretString"])
        except (self._client.exceptions.ResourceNotFoundException, ValueError):
            return {}
        return value if isinstance(value, dict) else {}
