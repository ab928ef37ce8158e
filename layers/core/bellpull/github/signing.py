"""The JSON Web Token by which a GitHub App proves who it is."""

from functools import lru_cache

import jwt
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from bellpull.http import Rejected


def app_jwt(app_id: str, pem: str, now: int) -> str:
    """Returns a token for the App, signed with its private key."""
    # GitHub allows ten minutes by its own clock, so a minute is left on each side for a clock that differs.
    return jwt.encode({"iss": app_id, "iat": now - 60, "exp": now + 540}, _load_key(pem), algorithm="RS256")


@lru_cache(maxsize=1)
def _load_key(pem: str) -> RSAPrivateKey:
    """Returns the key in `pem`. It is cached, because loading checks it, which is far slower than signing."""
    try:
        key = load_pem_private_key(pem.encode(), password=None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, RSAPrivateKey):
        raise Rejected("The GitHub secret's private_key is not an RSA key in PEM form", 401)
    return key
