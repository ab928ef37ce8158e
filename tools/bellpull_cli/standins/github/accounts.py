"""Who exists and who is calling: users, teams, Apps, installations and their tokens."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache

import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from .errors import Json, Refusal

BOT = "bellpull-bot"
TOKEN_SECONDS = 3600
JWT_SECONDS = 600
PERMISSIONS = {
    "checks": "write",
    "contents": "read",
    "issues": "write",
    "members": "read",
    "merge_queues": "read",
    "metadata": "read",
    "pull_requests": "write",
    "statuses": "write",
}
EVENTS = ("check_run", "check_suite", "issue_comment", "merge_group", "pull_request", "pull_request_review")


@dataclass
class App:
    id: int
    slug: str
    public_key_pem: str
    permissions: dict[str, str] = field(default_factory=PERMISSIONS.copy)
    events: list[str] = field(default_factory=lambda: list(EVENTS))
    hook_config: Json = field(default_factory=lambda: {"content_type": "json", "insecure_ssl": "0"})
    callback_urls: list[str] = field(default_factory=list)

    @property
    def login(self) -> str:
        return f"{self.slug}[bot]"

    @property
    def client_id(self) -> str:
        return f"Iv23li{self.id:014}"

    @property
    def client_secret(self) -> str:
        return f"client-secret-{self.id}"


@dataclass
class Installation:
    id: int
    app: App
    owner: str
    permissions: dict[str, str]
    events: list[str]


@dataclass
class Team:
    members: set[str]
    pending: set[str]
    parent: str | None


@dataclass(frozen=True)
class Caller:
    """A user, an installation (`app` and `installation`), or an App speaking for itself (`app` alone)."""

    login: str
    app: App | None = None
    installation: Installation | None = None
    permissions: dict[str, str] = field(default_factory=dict)
    repo_ids: frozenset[int] | None = None
    expires_at: float = float("inf")
    #: A new installation token takes a moment to reach all of GitHub's servers.
    usable_from: float = 0
    #: A user who signed in through an App can do only what that App can do too.
    through: App | None = None

    @property
    def is_app_itself(self) -> bool:
        return self.app is not None and self.installation is None


def grants(permissions: dict[str, str], name: str, level: str) -> bool:
    """Returns whether `permissions` give `name` at this level. Write access includes read access."""
    return permissions.get(name) in (level, "write")


@cache
def key_pair() -> tuple[str, str]:
    """Returns a private and a public RSA key as PEM. Making a pair is slow, so a process has only one."""
    key = rsa.generate_private_key(public_exponent=65537, key_size=2048)
    pem = serialization.Encoding.PEM
    private = key.private_bytes(
        pem, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
    )
    public = key.public_key().public_bytes(pem, serialization.PublicFormat.SubjectPublicKeyInfo)
    return private.decode(), public.decode()


class Accounts:
    """Holds the accounts and authenticates callers. GitHub's names ignore case, so keys are in lower case."""

    def __init__(self, now: Callable[[], int]) -> None:
        self.organisations: set[str] = set()
        self.apps: dict[int, App] = {}
        self.installations: dict[int, Installation] = {}
        self.teams: dict[tuple[str, str], Team] = {}
        self.manifests: dict[str, tuple[int, Json]] = {}
        self.tokens: dict[str, Caller] = {}
        #: A new installation token is refused for this long, with this status.
        self.new_token_seconds = 0.0
        self.new_token_status = 401
        self._now = now
        self._ids = itertools.count(101)

    def add_token(self, caller: Caller) -> str:
        serial = f"{next(self._ids):036}"
        # Installation tokens have outgrown 40 characters, and hold dots and dashes.
        user_token = f"{'ghu' if caller.through else 'ghp'}_{serial}"
        token = f"ghs_{caller.app.id}_stand-in.{serial}.token" if caller.app else user_token
        self.tokens[token] = replace(caller, usable_from=self._now() + self.new_token_seconds)
        return token

    def add_app(self, public_key_pem: str, slug: str) -> App:
        app = App(next(self._ids), slug, public_key_pem)
        self.apps[app.id] = app
        return app

    def client(self, client_id: str | None) -> App | None:
        return next((app for app in self.apps.values() if app.client_id == client_id), None)

    def install(self, app: App, owner: str, permissions: dict[str, str], events: list[str]) -> Installation:
        installation = Installation(next(self._ids), app, owner, permissions, events)
        self.installations[installation.id] = installation
        return installation

    def offer_manifest(self, manifest: Json) -> str:
        code = f"{next(self._ids):040x}"
        self.manifests[code] = (self._now(), manifest)
        return code

    def installation(self, owner: str, app: App | None = None) -> Installation | None:
        for installation in self.installations.values():
            if installation.owner.lower() == owner.lower() and (app is None or app is installation.app):
                return installation
        return None

    def membership(self, org: str, slug: str, login: str) -> str | None:
        """Returns `active`, `pending` or None. Members of child teams count as active."""
        org, slug, login = org.lower(), slug.lower(), login.lower()
        team = self.teams.get((org, slug))
        if team is None:
            return None
        children = (
            name for (owner, name), child in self.teams.items() if owner == org and child.parent == slug
        )
        if login in team.members or any(self.membership(org, name, login) == "active" for name in children):
            return "active"
        return "pending" if login in team.pending else None

    def authenticate(self, header: str | None) -> Caller:
        if not header:
            raise Refusal(401, "Requires authentication")
        scheme, _, credential = header.partition(" ")
        if scheme.lower() == "bearer" and credential.startswith("eyJ"):
            app = self._app_that_signed(credential)
            return Caller(app.login, app)
        caller = self.tokens.get(credential)
        if scheme.lower() not in ("bearer", "token") or not caller or self._now() >= caller.expires_at:
            raise Refusal(401, "Bad credentials")
        return caller

    def _app_that_signed(self, token: str) -> App:
        try:
            claims = jwt.decode(token, options={"verify_signature": False})
            issuer = str(claims.get("iss"))
            app = next((app for app in self.apps.values() if issuer in (str(app.id), app.client_id)), None)
            if app is None:
                raise Refusal(401, "Integration not found")
            # Only the signature is checked here, because PyJWT would check the times by the wall clock.
            jwt.PyJWS().decode(token, app.public_key_pem, algorithms=["RS256"])
        except jwt.PyJWTError:
            raise Refusal(401, "A JSON web token could not be decoded") from None
        issued, expires, now = claims.get("iat"), claims.get("exp"), self._now()
        if not isinstance(issued, int) or issued > now:
            raise Refusal(401, "'Issued at' claim ('iat') must be an Integer representing a time in the past")
        if not isinstance(expires, int) or expires <= now:
            raise Refusal(401, "'Expiration time' claim ('exp') must be a numeric value in the future")
        if expires > now + JWT_SECONDS:
            raise Refusal(401, "'Expiration time' claim ('exp') is too far in the future")
        return app
