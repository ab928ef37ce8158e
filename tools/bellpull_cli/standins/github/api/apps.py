"""Endpoints about the caller: users, Apps, installations and their tokens."""

import re

from ..accounts import TOKEN_SECONDS, App, Caller, Installation, grants, key_pair
from ..errors import Json, Refusal, not_for_integration, not_found
from ..payloads import owners
from ..payloads.basics import stamp
from ..repos import Repo
from .calls import REPO, Call, Route, found, required_text

MANIFEST_SECONDS = 3600


def get_user(call: Call) -> Json:
    if call.caller.installation:
        raise not_for_integration()
    return owners.profile(call.github, call.caller.login)


def get_rate_limit(call: Call) -> Json:
    limits = call.github.limits
    resources = {name: limits.primary_quota(call.caller, name) for name in ("core", "graphql", "search")}
    if resources["core"] is None:
        raise Refusal(404, "Rate limiting is not enabled.")
    return {"resources": resources, "rate": resources["core"]}


def get_app(call: Call) -> Json:
    return owners.app(call.github, _app(call)) | {"installations_count": len(_installations(call))}


def list_installations(call: Call) -> list[Json]:
    return [owners.installation(call.github, each) for each in call.page(_installations(call))]


def get_repo_installation(call: Call, repo: Repo) -> Json:
    return owners.installation(call.github, found(call.github.accounts.installation(repo.owner, _app(call))))


def get_org_installation(call: Call, org: str) -> Json:
    if org.lower() not in call.github.accounts.organisations:
        raise not_found()
    return owners.installation(call.github, found(call.github.accounts.installation(org, _app(call))))


def get_user_installation(call: Call, login: str) -> Json:
    if login.lower() in call.github.accounts.organisations:
        raise not_found()
    return owners.installation(call.github, found(call.github.accounts.installation(login, _app(call))))


def create_token(call: Call, installation_id: int) -> Json:
    installation = found(next((each for each in _installations(call) if each.id == installation_id), None))
    asked = call.body.get("permissions") or installation.permissions
    if not isinstance(asked, dict) or not all(grants(installation.permissions, *p) for p in asked.items()):
        raise Refusal(422, "The permissions requested are not granted to this installation.")
    permissions, repo_ids = {"metadata": "read", **asked}, _selected_repo_ids(call, installation)
    app, expires_at = installation.app, call.github.now() + TOKEN_SECONDS
    caller = Caller(app.login, app, installation, permissions, repo_ids, expires_at)
    return {
        "token": call.github.accounts.add_token(caller),
        "expires_at": stamp(expires_at),
        "permissions": permissions,
        "repository_selection": "all" if repo_ids is None else "selected",
    }


def convert_manifest(call: Call, code: str) -> Json:
    offered_at, manifest = found(call.github.accounts.manifests.pop(code, None))
    if call.github.now() >= offered_at + MANIFEST_SECONDS:
        raise not_found()
    private_key, public_key = key_pair()
    name = manifest.get("name", "bellpull")
    app = call.github.accounts.add_app(public_key, re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-"))
    app.permissions = {"metadata": "read", **manifest.get("default_permissions", {})}
    app.events = list(manifest.get("default_events", ()))
    app.callback_urls = list(manifest.get("callback_urls", ()))
    hook = manifest.get("hook_attributes", {})
    if hook.get("url") and hook.get("active", True):
        app.hook_config |= {"url": hook["url"], "secret": f"webhook-secret-{app.id}"}
    return owners.app(call.github, app) | {
        "name": name,
        "client_secret": app.client_secret,
        "webhook_secret": app.hook_config.get("secret"),
        "pem": private_key,
    }


def delete_user_token(call: Call, client_id: str) -> None:
    """Revokes a user's token. The App proves itself with its client id and secret, as basic credentials."""
    accounts, given = call.github.accounts, call.request.authorization
    app = found(accounts.client(client_id))
    if not given or (given.type, given.username, given.password) != ("basic", client_id, app.client_secret):
        raise not_found()
    token = required_text("OauthAccess", call.body, "access_token")
    if found(accounts.tokens.get(token)).through is not app:
        raise not_found()
    del accounts.tokens[token]


def get_hook_config(call: Call) -> Json:
    return {key: "********" if key == "secret" else value for key, value in _hook_config(call).items()}


def update_hook_config(call: Call) -> Json:
    known = ("url", "content_type", "secret", "insecure_ssl")
    _hook_config(call).update({key: call.body[key] for key in known if key in call.body})
    return get_hook_config(call)


def _hook_config(call: Call) -> Json:
    """Returns the App's webhook settings. An inactive webhook has no URL, and GitHub answers 404 for it."""
    config = _app(call).hook_config
    if not config.get("url"):
        raise not_found()
    return config


def _app(call: Call) -> App:
    return found(call.caller.app)


def _installations(call: Call) -> list[Installation]:
    return [each for each in call.github.accounts.installations.values() if each.app is call.caller.app]


def _selected_repo_ids(call: Call, installation: Installation) -> frozenset[int] | None:
    """Returns the ids of the repositories that a new token is narrowed to, or None if it is not."""
    asked = [*(call.body.get("repositories") or ()), *(call.body.get("repository_ids") or ())]
    if not asked:
        return None
    owned = [repo for repo in call.github.repos.values() if repo.owner.lower() == installation.owner.lower()]
    ids = {key: repo.id for repo in owned for key in (repo.name.lower(), str(repo.id))}
    try:
        return frozenset(ids[str(key).lower()] for key in asked)
    except KeyError:
        raise Refusal(422, "At least one repository does not exist or is not accessible.") from None


ROUTES = (
    Route("GET", "/user", get_user),
    Route("GET", "/rate_limit", get_rate_limit, resource=None),
    Route("GET", "/app", get_app, auth="jwt"),
    Route("GET", "/app/installations", list_installations, auth="jwt"),
    Route("POST", "/app/installations/<int:installation_id>/access_tokens", create_token, auth="jwt"),
    Route("GET", "/app/hook/config", get_hook_config, auth="jwt"),
    Route("PATCH", "/app/hook/config", update_hook_config, auth="jwt"),
    Route("POST", "/app-manifests/<code>/conversions", convert_manifest, auth="none"),
    Route("DELETE", "/applications/<client_id>/token", delete_user_token, auth="none"),
    Route("GET", f"{REPO}/installation", get_repo_installation, auth="jwt"),
    Route("GET", "/orgs/<org>/installation", get_org_installation, auth="jwt"),
    Route("GET", "/users/<login>/installation", get_user_installation, auth="jwt"),
)
