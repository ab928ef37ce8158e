"""Makes AWS clients that give up early enough for a function to handle the failure in its own time."""

from typing import Any

import boto3
from botocore.config import Config


class AwsClients:
    """Makes boto3 clients that wait `seconds` to connect or to read, and try a call at most twice."""

    def __init__(self, seconds: float = 5) -> None:
        self._session: Any = boto3.Session()
        self._config = Config(
            connect_timeout=seconds,
            read_timeout=seconds,
            retries={"mode": "standard", "total_max_attempts": 2},
            max_pool_connections=16,
        )

    def client(self, service: str) -> Any:
        return self._session.client(service, config=self._config)
