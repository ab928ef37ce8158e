"""The JSON Web Token by which a GitHub App proves who it is."""

from functools import lru_cache

import jwt
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from bellpull.http import Rejected


def signed(app_id: str, pem: str, now: int) -> str:
    # GitHub allows ten minutes, by its own clock.
    return jwt.encode({"iss": app_id, "iat": now - 60, "exp": now + 540}, _key(pem), algorithm="RS256")


@lru_cache(maxsize=1)
def _key(pem: str) -> RSAPrivateKey:
    """Loading a key checks it, which takes far longer than signing."""
    try:
        key = load_pem_private_key(pem.encode(), password=None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, RSAPrivateKey):
        raise Rejected("The GitHub secret's private_key is not an RSA key in PEM form", 401)
    return key
