"""Credentials from Secrets Manager, cached."""

import json
import os
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Literal, Protocol

if TYPE_CHECKING:
    from mypy_boto3_secretsmanager import SecretsManagerClient

SecretName = Literal["webhook", "github", "jenkins"]
_CACHE_SECONDS = 300
#: Anyone can send a wrong signature, so a refusal must not cost a call each time.
_FRESH_SECONDS = 1


class Secrets(Protocol):
    def get(self, name: SecretName, fresh: bool = False) -> dict[str, Any]:
        """Empty if it is not set. Ask for a `fresh` one after a refusal, in case it was just rotated."""


class StoredSecrets:
    def __init__(
        self,
        client: "SecretsManagerClient",
        clock: Callable[[], float],
        environment: Mapping[str, str] = os.environ,
    ) -> None:
        self._client = client
        self._clock = clock
        self._environment = environment
        self._cache: dict[SecretName, tuple[float, dict[str, Any]]] = {}

    def get(self, name: SecretName, fresh: bool = False) -> dict[str, Any]:
        now = self._clock()
        if name not in self._cache or now - self._cache[name][0] >= (
            _FRESH_SECONDS if fresh else _CACHE_SECONDS
        ):
            self._cache[name] = now, self._fetch(name)
        return self._cache[name][1]

    def _fetch(self, name: SecretName) -> dict[str, Any]:
        try:
            stored = self._client.get_secret_value(
                SecretId=self._environment[f"BELLPULL_{name.upper()}_SECRET_ID"]
            )
            value = json.loads(stored["SecretString"])
        except (self._client.exceptions.ResourceNotFoundException, ValueError):
            return {}
        return value if isinstance(value, dict) else {}
